"""The consensus, its proof and the questions that can be put to it."""
