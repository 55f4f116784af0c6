"""The headers of particular programs' exports."""
