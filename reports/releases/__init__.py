"""Public releases: what may leave, in what form, and the bundle that holds it. No Django."""
