"""The command line: its entry point, its commands, and the options and work that they share."""
