"""Jira Cloud and Data Center: polling, and writing to their issues."""
