"""Reading labelled files: `sniff` does all the guessing, and `formats` parse and never guess."""
