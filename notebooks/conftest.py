"""A tutorial that stores a secret must not read or make the user's own key while it runs as a test."""

import os
from tempfile import TemporaryDirectory

# It prompts for an answer. notebook-workflow.ipynb runs it as a workflow, and an acceptance test by hand.
collect_ignore = ["train-and-deploy.ipynb"]
# pipeline.ipynb runs these.
collect_ignore += ["pipeline"]

_folder = TemporaryDirectory()
os.environ["AXIOM_KEY_FILE"] = os.path.join(_folder.name, "secrets.key")
