"""Count tables (or responses) in; arrays of statistics out."""
