"""What a model does with each of its layers.

An encoder gives every token some scores for each layer. The layer's kind says what those scores
and its own weights mean: how they are decoded, and what their loss is. `layout` has the table of
kinds, and `heads` the options of the commonest kind, the chain.
"""
