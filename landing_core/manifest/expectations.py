"""What should have come."""
