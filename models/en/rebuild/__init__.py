"""Rebuilds the English model `en`. Run `python -m models.en.rebuild --help` in the project's root."""
