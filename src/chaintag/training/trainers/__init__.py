"""What runs each family's epochs."""
