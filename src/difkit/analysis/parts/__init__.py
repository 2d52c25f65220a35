"""Several analyses as one result: the tests of a recipe, the subsets of --by, and the scales."""
