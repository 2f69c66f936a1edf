"""Documents: the files whose text is tagged or redacted."""
