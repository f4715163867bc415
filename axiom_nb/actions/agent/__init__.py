"""Agent actions: a prompt goes to a model, through pydantic-ai or through a command-line agent."""
