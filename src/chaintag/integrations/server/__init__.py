"""`chaintag serve`. Its routes are public, as docs/serving.md gives them; its Python is not."""
