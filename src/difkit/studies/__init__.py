"""Monte Carlo studies: specs, replications and summaries."""
