"""What keeps a failure from going unseen: notices, the heartbeat, problems and their causes."""
