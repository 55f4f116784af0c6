"""The consensus ranking, its proof and its sensitivity analysis."""
