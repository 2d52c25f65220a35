"""What the reports of studies, simulations and the demo say."""
