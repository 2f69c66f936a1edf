"""Trains the recurrent family on the native core alone. `nn.recurrent` is the reference."""
