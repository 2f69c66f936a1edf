"""Tagging with a transformer: windows of subwords, and the exported encoder."""
