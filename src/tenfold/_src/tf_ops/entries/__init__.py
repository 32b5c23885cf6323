"""The entries of the table, in a module for each family of ops."""
