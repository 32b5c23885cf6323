"""TensorFlow's own ops and graphs: one table of the ops, and translation in both directions."""
