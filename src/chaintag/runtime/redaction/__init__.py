"""Redaction: finds what must go from a document, and puts placeholders there."""
