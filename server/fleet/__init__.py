"""Status of sites and devices."""
