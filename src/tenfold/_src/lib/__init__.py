"""Parts of the API that are built on the engine, and that the engine does not need."""
