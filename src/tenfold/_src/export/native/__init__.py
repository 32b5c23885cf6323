"""Saved models: an object tree and its graphs as JSON, beside a checkpoint (docs/reference/saved-model-format.md)."""
