"""All the guessing about a file."""
