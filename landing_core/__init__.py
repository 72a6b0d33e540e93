"""Keeps what collectors hand over, records it, checks it, loads it, and knows what should have come."""
