"""What a model learns from: corpora, partial labels, and the loss that follows from them."""
