"""Tagging with a recurrent model, on the native core."""
