"""Raw text and words: the tokeniser, normalisation, and pretrained vectors."""
