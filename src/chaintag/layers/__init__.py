"""The kinds of layer, their heads and their decoders."""
