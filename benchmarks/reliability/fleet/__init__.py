"""Proofs of fleet management, with real processes on loopback."""
