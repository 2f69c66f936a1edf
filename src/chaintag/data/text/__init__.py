"""Raw text and words: the tokeniser, and pretrained vectors."""
