"""The command line: one module for each command, which imports the rest lazily."""
