"""Motion filters: they predict each track's position and compute the cost of pairing it with a detection."""
