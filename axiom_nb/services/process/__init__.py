"""What the services need to know about this process: its worker, its watchers and its caller."""
