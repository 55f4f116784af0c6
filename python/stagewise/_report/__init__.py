"""What plots, the report and the command show."""
