"""What is done to a medium, and what comes back."""
