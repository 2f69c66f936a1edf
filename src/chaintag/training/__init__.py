"""Training: from labelled sentences to a model. `steps` shows the whole way."""
