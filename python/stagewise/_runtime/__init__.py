"""What all long work shares: its budget, status, notices, progress and cluster."""
