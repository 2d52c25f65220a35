"""`--match-irt`: matching on an IRT estimate of the trait, and what DIF does to those estimates."""
