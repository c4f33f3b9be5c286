"""What clients show, derived from the store."""
