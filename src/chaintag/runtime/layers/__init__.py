"""Tagging with a model of several layers, or of nested entities, features or lemmas."""
