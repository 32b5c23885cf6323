"""The implementation, in layers. Nothing here is public: `docs/reference/architecture.md` is its map."""
