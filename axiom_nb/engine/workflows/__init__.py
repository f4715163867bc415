"""The decider of function workflows, child runs, and retries, upgrades and forks."""
