"""What a model learns from: corpora and their layers, the dev set, partial labels, a teacher."""
