"""Generates what the corpora lack: the world's names, amounts and addresses, in everyday forms."""
