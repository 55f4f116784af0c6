"""Ballots, their labels and their weights."""
