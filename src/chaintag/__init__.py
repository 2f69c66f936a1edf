"""Fast, exact sequence labelling with conditional random fields."""
