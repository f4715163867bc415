"""The options that decide whether and when work runs, checked and in their stored form."""
