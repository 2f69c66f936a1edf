"""Thin bridges to other tools. Each needs its extra."""
