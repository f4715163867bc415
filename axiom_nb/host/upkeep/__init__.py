"""What keeps a home in good order: backups, pruning, checks and recovery."""
