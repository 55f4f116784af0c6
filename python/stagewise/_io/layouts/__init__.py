"""The ways in which a table holds ballots."""
