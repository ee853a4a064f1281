"""From what users give to checked outcomes and covariates, and splits of their rows."""
