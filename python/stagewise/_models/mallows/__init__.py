"""The Mallows family: a centre, and stages that each have a theta."""
