"""All that ties the package to POSIX: locks, signals, forks and process trees."""
