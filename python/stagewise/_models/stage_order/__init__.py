"""Models that also learn the order in which items are placed."""
