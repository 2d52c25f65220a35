"""What the regressions share: the likelihood, the solver, true scores and fitted curves."""
