"""All that ties the package to POSIX and CPython: locks, signals, forks, process trees and the collector."""

import os

if os.name != "posix":
    raise ImportError(
        "Axiom NB needs Linux or another POSIX system. On Windows, install it in WSL: "
        "https://learn.microsoft.com/windows/wsl/install"
    )
