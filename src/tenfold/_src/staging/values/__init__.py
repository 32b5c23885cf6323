"""Python values that depend on tensors, and how any value flattens into tensors and a treedef."""
