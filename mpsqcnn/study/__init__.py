"""Study files, the runner, the result store, and pictures."""
