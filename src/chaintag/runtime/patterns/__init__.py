"""Entities from lists of names and from patterns."""
