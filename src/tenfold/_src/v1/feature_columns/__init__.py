"""Feature columns: descriptions of how a dictionary of raw features becomes the input of a model."""
