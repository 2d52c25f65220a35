"""--covariate: the verdict from one model on persons, in which every group and covariate is adjusted for the others."""
