"""Files, validation, formulas, workers, threads, compilation and progress."""
