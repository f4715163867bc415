"""What the screens that edit definitions need: checks, questions before a change, and the change."""
