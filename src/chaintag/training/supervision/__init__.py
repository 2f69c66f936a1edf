"""What a model learns from: corpora, the layers that they fill, the dev set and partial labels."""
