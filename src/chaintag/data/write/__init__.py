"""Writers of labelled sentences and of a tagger's answers, which the table of formats names."""
