"""GitHub: its webhooks as events, polling, and writing to its issues."""

from axiom_nb.sources.github.webhooks import from_webhook

__all__ = ["from_webhook"]
