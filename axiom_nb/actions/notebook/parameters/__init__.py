"""Gives a notebook its inputs, and checks that each one takes effect."""
