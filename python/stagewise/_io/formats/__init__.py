"""File formats with a syntax of their own."""
