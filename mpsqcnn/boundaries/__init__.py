"""Where one phase ends: transitions along a straight path between two solved points."""
