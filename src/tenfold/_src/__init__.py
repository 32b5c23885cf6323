"""The implementation, in layers. Nothing here is public: `docs/architecture.md` is its map."""
