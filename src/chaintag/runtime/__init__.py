"""Tagging without PyTorch."""
