"""A notebook as a workflow. `model/notebook_workflows.py` describes the steps of its runs."""
