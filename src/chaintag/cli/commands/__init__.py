"""A module for each command. Each imports what it runs only when it runs."""
