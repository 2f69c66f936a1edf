"""Decoders and confidences, on NumPy scores."""
