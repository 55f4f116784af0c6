"""Comparing models by cross-validation."""
