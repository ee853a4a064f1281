"""Array types, argument checks, interpolation, thinning, workers and the import of torch."""
