"""Dense linear algebra. The last two axes of a tensor hold matrices, and the others are a batch."""
