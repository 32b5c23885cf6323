"""The rule for each of tenfold's ops, in a module for each family."""
