"""What is to be sent, and what has been."""
