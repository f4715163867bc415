"""All that ties the package to POSIX: locks, signals, forks and process trees."""

import os

if os.name != "posix":
    raise ImportError(
        "Axiom NB needs Linux or another POSIX system. On Windows, install it in WSL: "
        "https://learn.microsoft.com/windows/wsl/install"
    )
