"""Previews of stored values, tables and notebooks."""
