"""What runs users' code: Python actions, notebooks, and the bodies of function workflows."""
