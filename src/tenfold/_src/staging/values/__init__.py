"""Python values that depend on tensors, and how any value splits into tensors and a static form."""
