"""The text boxes that the form of an action has for each mode."""

from axiom_nb.services.read_models import ReadModel


class TextBox(ReadModel):
    # Its key in an action's JSON, and in the stored content.
    key: str
    stored_key: str
    label: str
    hint: str
    # With 0 it is a single line.
    lines: int = 0
    is_required: bool = False


class ModeForm(ReadModel):
    name: str
    boxes: list[TextBox]
    # An example of the mode's other settings.
    example: str


_INPUTS = "{{inputs.NAME}} stands for an input."
_SCRIPT = f"For bash. {_INPUTS} The last JSON object that it prints is the output."
_PYTHON = "Another environment's interpreter, such as .venv/bin/python. If empty, the notebook's kernel."

MODE_FORMS = [
    ModeForm(
        "script",
        [TextBox("scriptTemplate", "script", "Script", _SCRIPT, 4, is_required=True)],
        '{"environment": {"TOKEN": "${secret:token}"}}',
    ),
    ModeForm(
        "notebook",
        [
            TextBox("path", "path", "Notebook", "Saving stores the notebook as it is now.", is_required=True),
            TextBox("python", "interpreter", "Python", _PYTHON),
        ],
        '{"preload": ["pandas"], "live": true}',
    ),
    ModeForm(
        "http",
        [
            TextBox("url", "url", "URL", _INPUTS, is_required=True),
            TextBox("method", "method", "Method", "If empty, GET, or POST where there is a body."),
        ],
        '{"headers": {"Authorization": "Bearer ${secret:token}"}, "body": {"id": "{{inputs.id}}"}}',
    ),
    ModeForm(
        "agent",
        [
            TextBox("promptTemplate", "prompt", "Prompt", _INPUTS, 4, is_required=True),
            TextBox("model", "model", "Model", "If empty, the one in the home's settings."),
        ],
        '{"allowedTools": ["lookup"], "maxSteps": 10, "maxBudgetUsd": 0.5}',
    ),
    ModeForm(
        "issue",
        [
            TextBox("source", "source", "Source", "The name of a GitHub or Jira source.", is_required=True),
            TextBox("comment", "comment", "Comment", _INPUTS, 2),
        ],
        '{"addLabels": ["triaged"], "removeLabels": ["new"]}',
    ),
]


def boxes_of(mode: str) -> list[TextBox]:
    return [box for form in MODE_FORMS if form.name == mode for box in form.boxes]
