"""Standing in for the `tensorflow` package: the alias, and the private names that libraries import."""
