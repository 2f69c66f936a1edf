"""A parser for each format. It follows the description of a file, and never guesses."""
