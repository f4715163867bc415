"""What `ctx` does in a notebook that a person runs."""
