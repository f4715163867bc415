"""What a step can run: Python functions, notebooks, scripts, requests, agents, issue updates and reports."""
