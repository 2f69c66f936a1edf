"""A parser for each format. It follows a description, and leaves all guessing to `sniff`."""
