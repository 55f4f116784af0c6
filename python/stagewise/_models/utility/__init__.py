"""Models with a concave likelihood in worths, utilities or pair weights."""
