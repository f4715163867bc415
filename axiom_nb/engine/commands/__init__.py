"""The handlers of the commands and queries that concern several of the packages below."""
