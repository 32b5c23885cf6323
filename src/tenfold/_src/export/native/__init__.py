"""Saved models: an object tree and its graphs as JSON, beside a checkpoint. docs/saving.md has the format."""
