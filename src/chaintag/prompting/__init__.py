"""Labels text with a language model, from a description of each type."""
