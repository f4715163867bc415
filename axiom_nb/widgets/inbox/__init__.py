"""The inbox: the open tasks and gates, and what it takes to answer them."""

from axiom_nb.widgets.inbox.page import InboxPage

__all__ = ["InboxPage"]
