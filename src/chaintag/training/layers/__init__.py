"""Training a model with layers: its data, each kind of layer's loss, and its dev scores."""
