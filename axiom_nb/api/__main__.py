"""`python -m axiom_nb.api` prints the OpenAPI document."""

import json

from axiom_nb.api.app import App

print(json.dumps(App().openapi(), indent=2))
