"""Comparisons of sites and regions, with measured and imported counts."""
