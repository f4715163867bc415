"""Users' data: its JSON form, and the fields that declare it."""
