"""What needs a person, and how a home tells them."""
