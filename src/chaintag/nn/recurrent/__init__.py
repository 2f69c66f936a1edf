"""The recurrent network: an embedder of words, and a bidirectional encoder."""
