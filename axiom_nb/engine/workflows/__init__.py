"""The decider of function workflows, and the ways to run a workflow again: retries, upgrades and forks."""
