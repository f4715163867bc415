"""Python actions: a function's signature, and one call of it."""
