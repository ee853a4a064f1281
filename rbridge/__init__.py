"""The bridge between pysurvq and R."""
