"""A tutorial that stores a secret must not read or make the user's own key while it runs as a test."""

import os
from tempfile import TemporaryDirectory

_folder = TemporaryDirectory()
os.environ["AXIOM_KEY_FILE"] = os.path.join(_folder.name, "secrets.key")
