"""Variables, the creator stack, modules and random state."""
