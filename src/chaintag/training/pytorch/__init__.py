"""Trains a network in PyTorch, with any head, objective and device."""
