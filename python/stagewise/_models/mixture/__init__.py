"""Mixtures and kernel densities."""
