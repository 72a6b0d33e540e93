"""What should have come, set against what did."""
