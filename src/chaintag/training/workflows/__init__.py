"""Jobs that are built from the steps of a training: distillation and the audit."""
