"""`chaintag serve`. Its routes are public, as docs/deploy.md gives them; its Python is not."""
