"""Where values live and ops run: the machine's devices, and XLA's programs for them."""
