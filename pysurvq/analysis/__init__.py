"""The one way in which evaluations, explanations and projections take models and data."""
