"""Plots of the analyses. Each draws a tidy table with matplotlib and returns the axes."""
