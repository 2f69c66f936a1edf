"""Rebuilds the English model `en`. See `python -m models.en.rebuild --help`."""
