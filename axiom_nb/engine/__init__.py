"""The rules of the product, as a core that does no I/O, and the one loop that commits what it decides."""
