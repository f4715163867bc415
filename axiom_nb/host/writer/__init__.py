"""The one loop that commits what the engine decides, and its background work."""
