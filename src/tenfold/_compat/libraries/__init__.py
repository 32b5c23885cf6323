"""Private names that released libraries import, in a module for each library."""
