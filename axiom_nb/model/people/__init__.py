"""The rules for asking people and for checking their answers."""
