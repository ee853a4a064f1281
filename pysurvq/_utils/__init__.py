"""Array types, argument checks, interpolation, workers and the import of torch."""
