"""Gates on states: light cones, channels, the routes and contraction paths. quimb lives here."""
