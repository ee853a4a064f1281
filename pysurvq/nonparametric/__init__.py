"""Risk sets, and the estimates and tests that need no model."""
