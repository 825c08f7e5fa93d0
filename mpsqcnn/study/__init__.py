"""Study files, the runner, the store of points, and the refinement of transitions."""
