"""Whole corpora: inspecting, splitting and copying them."""
