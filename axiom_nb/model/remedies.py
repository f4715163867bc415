"""What to do about a fault, worded for the place where the message is shown.

A message is a cause and then a remedy. It is always raised and stored in Python's words, as in
`f"{name!r} is paused. {RESUME_TO_RUN(name)}"`, so it stays plain text in SQL and between processes.
The command line and the screens pass what they show through `worded`, which swaps the remedies listed here.
"""

import re
import shlex
from functools import cache
from typing import Literal

# "screen" is also for notices and the HTTP API, so its wording names no button.
Place = Literal["command", "screen"]

_ALL: list["Remedy"] = []
_QUOTED = r"""'(?:[^'\\\n]|\\.)*'|"(?:[^"\\\n]|\\.)*\""""


class Remedy:
    """`{name}` in a wording stands for a name, which is quoted as its place needs."""

    def __init__(self, python: str, screen: str, command: str | None = None) -> None:
        self.python = python
        self.wordings: dict[Place, str] = {"screen": screen, "command": command or screen}
        _ALL.append(self)

    def __call__(self, name: str = "") -> str:
        return self.python.replace("{name}", repr(name))

    def __str__(self) -> str:
        return self.python


def worded(message: str, place: Place) -> str:
    """The message with its remedies in the words of that place. All other text stays as it is."""

    def swap(found: re.Match[str]) -> str:
        index = int(str(found.lastgroup).removeprefix("remedy"))
        name = found.groupdict().get(f"name{index}") or "''"
        shown = shlex.quote(name[1:-1]) if place == "command" else name
        return _ALL[index].wordings[place].replace("{name}", shown)

    return _pattern().sub(swap, message)


@cache
def _pattern() -> re.Pattern[str]:
    def of(index: int, remedy: Remedy) -> str:
        text = re.escape(remedy.python).replace(re.escape("{name}"), f"(?P<name{index}>{_QUOTED})")
        return f"(?P<remedy{index}>{text})"

    return re.compile("|".join(of(index, remedy) for index, remedy in enumerate(_ALL)))


# Finding things
LIST_RUNS = Remedy("ax.runs() lists them.", "Look for it among the runs.", "`axiom-nb runs` lists them.")
LIST_TASKS = Remedy(
    "ax.inbox() lists the open ones.",
    "The inbox lists the open ones.",
    "`axiom-nb inbox` lists the open ones.",
)
LIST_BACKFILLS = Remedy(
    "ax.backfills() lists them.",
    "The card of a schedule shows its backfills.",
    "`axiom-nb backfills` lists them.",
)
LIST_DEFINITIONS = Remedy(
    "ax.definitions() lists what is defined.",
    "It may have been removed or renamed.",
    "`axiom-nb definitions` lists what is defined.",
)
CHOOSE_EVENT = Remedy(
    "Say which, as event={'source': ..., 'id': ...}.",
    "Start the run from the page of the event that you mean.",
)

# Definitions
RESUME_TO_START = Remedy(
    "ax.resume({name}) lets it start.",
    "Resume it to let it start.",
    "`axiom-nb resume {name}` lets it start.",
)
RESUME_TO_RUN = Remedy(
    "ax.resume({name}) lets it run.", "Resume it to let it run.", "`axiom-nb resume {name}` lets it run."
)
RESUME_TOOL = Remedy(
    "ax.resume({name}) frees it.", "Resume it to free the agent.", "`axiom-nb resume {name}` frees it."
)
RESUME_TO_TRY_AGAIN = Remedy(
    "ax.resume({name}) tries again.", "Resume it to try again.", "`axiom-nb resume {name}` tries again."
)
RESUME_IN_PROCESS = Remedy(
    "ax.resume({name}) lets it run in the process itself.",
    "Resume it to let it run in the process itself.",
    "`axiom-nb resume {name}` lets it run in the process itself.",
)
FIX_OR_RESUME = Remedy(
    "Fix it, or call ax.resume({name}).", "Fix it, or resume it.", "Fix it, or run `axiom-nb resume {name}`."
)
REMOVE_OLD_NAME = Remedy("call ax.remove({name}).", "remove {name}.", "run `axiom-nb remove {name}`.")
REPLACE = Remedy(
    "Change it there, or pass replace=True to replace it.",
    "Change it there, or choose to replace it.",
    "Change it there, or pass --replace to replace it.",
)
STORE_NOTEBOOK_AGAIN = Remedy(
    "Run the cell that defines it again to use the new content.",
    "Its page offers to use the new content.",
    "Define or apply it again to use the new content.",
)
START_OR_DISPATCH = Remedy(
    "A subscription needs start= (a workflow), dispatch=True, or both.",
    "A subscription must start a workflow, wake waiting runs, or do both.",
)
WORKFLOW_OR_NOTEBOOK = Remedy(
    "needs either workflow= or notebook=.", "needs either a workflow or a notebook."
)
KERNEL_OR_PYTHON = Remedy("Give either kernel= or python=,", "Give either a kernel or the path of a Python,")
CORRECT_PYTHON = Remedy("correct python=.", "correct the path of the Python.")
CHOOSE_KERNEL = Remedy("choose one with kernel=:", "choose one of these:")
NEEDS_DASK = Remedy("so they need executor='dask'.", "so the action must run on Dask.")
NEEDS_EXPONENTIAL = Remedy("and needs backoff='exponential'.", "and needs exponential backoff.")
GIVE_PRICE = Remedy(
    ", as in price={'input': 3, 'output': 15}.", ", both for input and for output, in the action's settings."
)

# Graphs. The command line checks files, so it also gives the key to write.
NOT_BOTH_KINDS_OF_EDGE = Remedy(
    "cannot have both isError and isTimeout.",
    "cannot be both an error edge and a timeout edge.",
    'cannot be both an error edge ("isError") and a timeout edge ("isTimeout").',
)
NEEDS_ERROR_EDGE = Remedy(
    "has an errorCode, so it also needs isError.",
    "has an error code, so it must be an error edge.",
    'has an error code, so it must be an error edge ("isError": true).',
)
NEEDS_TIMEOUT_EDGE = Remedy(
    "it needs an edge with isTimeout.",
    "it needs a timeout edge.",
    'it needs a timeout edge ("isTimeout": true).',
)
ADD_CONDITION = Remedy(
    "Add a condition or isDefault,",
    "Add a condition or make it the default edge,",
    'Add a condition or make it the default edge ("isDefault": true),',
)
ADD_DEFAULT_EDGE = Remedy(
    "Add an edge with isDefault.", "Add a default edge.", 'Add a default edge ("isDefault": true).'
)
NEEDS_NO_DEFAULT = Remedy("so it does not need isDefault.", "so it need not be the default edge.")
NO_DEFAULT_EDGE = Remedy("and none has isDefault.", "and none is the default edge.")

# Runs
NAME_SUBJECT = Remedy(
    "Name it by a ref, as in subject='order/17'.",
    "Name it by a ref, such as order/17.",
    "Name it by a ref, as in --subject order/17.",
)
RETRY_WITH_FILE = Remedy(
    "run.retry(upgrade=True) takes the file as it is now.",
    "A retry on the newest revision takes the file as it is now.",
    "`axiom-nb retry --upgrade` takes the file as it is now.",
)
RETRY_FAILED_ON_NEWEST = Remedy(
    "A failed one takes retry(upgrade=True).",
    "A failed one can be retried on the newest revision.",
    "A failed one takes `axiom-nb retry --upgrade`.",
)
THEN_RETRY = Remedy(
    "Then call run.retry(), or open the home again.",
    "Then retry the run.",
    "Then run `axiom-nb retry` with the run's id.",
)
UPGRADE_IF_EDITED = Remedy(
    "If it has been edited since, call run.upgrade().",
    "If it has been edited since, move the run to the newest revision.",
    "If it has been edited since, run `axiom-nb retry --upgrade` with the run's id.",
)
WAITS_FOR_PLACE = Remedy("a free place under concurrency=", "a free place under the concurrency limit ")
USE_DASK = Remedy("Call ax.use_dask(address), or set address under", "Set the address under")
SET_WORK_SERVICE = Remedy(
    "It goes on after ax.work_service(url).", "It goes on once the home's owner has set one in a notebook."
)

# Notebook workflows
FORK_FROM = Remedy(
    "call run.fork({name})", "fork the run from {name}", "fork the run from {name} on its page"
)
START_OVER = Remedy(
    'start over with run.fork("cell 1")', "start over by forking the run from cell 1", "start a new run"
)
AND_RETRY = Remedy("and call run.retry()", "and retry the run", "and run `axiom-nb retry` with the run's id")
THEN_RETRY_IT = Remedy(
    "Then call run.retry().", "Then retry the run.", "Then run `axiom-nb retry` with the run's id."
)
KEEP_VARIABLES = Remedy("an action with checkpoint=True.", "an action that has checkpoints turned on.")
FORK_WHOLE = Remedy("Leave out only= and also=.", "So it cannot do only some of them again.")

# The cache
NAME_DEPENDENCIES = Remedy(
    "comes from in depends_on=, or give a duration, as in cache='PT1H'.",
    "comes from as those that the action depends on, or say how long a result is kept.",
)
NEEDS_CACHE = Remedy("does nothing without cache=True.", "does nothing unless the cache is turned on.")
MATCHES_NO_FILE = Remedy(
    "depends_on={name} matches no file", "The action depends on {name}, which matches no file"
)

# Secrets
STORE_SECRET = Remedy(
    "Store it with ax.secrets.set({name}, value).",
    "Store it by running `axiom-nb secret set {name}` in a terminal.",
    "Store it with `axiom-nb secret set {name}`.",
)
UNTIL_SECRET = Remedy(
    "until ax.secrets.set({name}, ...).",
    "until the secret {name} is stored.",
    "until you run `axiom-nb secret set {name}`.",
)
STORE_VALUE = Remedy(
    "Store the value with ax.secrets.set(name, value).", "Store the value with `axiom-nb secret set NAME`."
)
STORE_NEW_TOKEN = Remedy(
    "Store a new one with ax.secrets.set(...).", "Store a new one with `axiom-nb secret set NAME`."
)

# Sources and files of events
JIRA_SECRET = Remedy("needs secret=, the name of the secret", "needs the name of the secret")
JIRA_USER = Remedy("give user=, the e-mail address", "give as its user the e-mail address")
SECRET_UNUSED = Remedy(
    "secret= has no use here. It holds a token, or a URL in place of database=.",
    "A secret has no use here. It holds a token, or a URL in place of the database's path.",
)
JIRA_SCOPED_TOKEN = Remedy("works only with base_url={name}.", "works only if the base URL is {name}.")
JIRA_NEW_TOKEN = Remedy(
    "store a new one with ax.secrets.set(...).", "store a new one with `axiom-nb secret set NAME`."
)
NAME_AS_SECRET = Remedy("give its name as secret=.", "give that secret's name instead.")
DISTINCT_KEY = Remedy("Give key= columns that differ.", "Choose key columns whose values differ.")
OWN_SOURCE = Remedy("give it source=.", "give it a source of its own.", "give it --source.")
CHOOSE_SHEET = Remedy("Choose one with sheet=.", "Choose one of them.", "Choose one with --sheet.")

# The home
SAY_WHAT_IS_OLD = Remedy(
    "Say what is old, as in older_than='P90D',",
    "Say how old history must be,",
    "Say what is old, as in --older-than P90D,",
)
QUERY_BESIDE = Remedy(
    "query with ax.sql() or `axiom-nb sql`, which work", "query with `axiom-nb sql`, which works"
)
OPEN_AGAIN = Remedy("Call axiom_nb.open() again.", "Open the home again.", "Run the command again.")
TRUST_HOME = Remedy(
    "If you trust the home, open it with axiom_nb.open(trust=True).",
    "It can be read in a notebook that executes the home's steps.",
)
