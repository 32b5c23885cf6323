"""Compiled forms that suit XLA's CPU back end alone. `overrides` lists them."""
