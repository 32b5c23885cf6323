"""Op declarations and their public functions, one file per family."""
