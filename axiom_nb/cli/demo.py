"""The command that shows the product at work."""
