"""An attempt's warnings: those that its cells show, and those about inputs that do not take effect."""

import os
import re
from typing import Any

from axiom_nb.actions.notebook.kernels.kernel import Kernel
from axiom_nb.actions.notebook.numbering import number_of
from axiom_nb.actions.notebook.parameters import assignments
from axiom_nb.actions.notebook.parameters.injection import by_variable, input_warnings
from axiom_nb.actions.notebook.protocol import Request
from axiom_nb.model.logs import Log, clipped

# As `warnings.formatwarning` writes one. The line of source that follows it is indented by two.
_WARNING = re.compile(
    r"^[^\n]{0,500}(?:\.py|>|sys):\d+: ([A-Z]\w*[a-z]\w*): (.*?)(?=\n  \S|\n?\Z|\n[^\n]{0,500}:\d+: [A-Z])",
    re.MULTILINE | re.DOTALL,
)
_IDENTITY = "(lambda it, b: (b.id(it), b.hash(b.repr(it))))({}, __import__('builtins'))"
# IPython says this of `sys.exit`, which is a proper way to end a notebook.
_HOW_TO_EXIT = "To exit: use "
_MOST_WARNINGS, _WARNING_BYTES, _READ_BYTES = 50, 2000, 1024 * 1024


class CellWarnings:
    """Takes what the cells write to standard error, and passes it on to the log."""

    def __init__(self, request: Request, kernel: Kernel, log: Log) -> None:
        self._request, self._kernel, self._log = request, kernel, log
        self._file, self._cells = os.path.basename(request["path"]), request["notebook"]["cells"]
        self._of_inputs: list[str] = []
        self._shown: dict[str, None] = {}
        self._traces: list[assignments.Trace] = []
        self._place, self._written = "", Log(_READ_BYTES)
        # The running cell, and which object and which value each input was before it.
        self._number, self._identities = 0, dict[str, list[str]]()

    @property
    def found(self) -> list[str]:
        self._read()
        return [*self._of_inputs, *self._shown]

    def begin_job(self, log: Log) -> None:
        """For a kernel that goes on with another job. The warnings so far have been reported."""
        self._log, self._of_inputs, self._shown = log, [], {}

    def write(self, text: str) -> None:
        self._log.write(text)
        self._written.write(text)

    def flush(self) -> None:
        """Lets it stand in for a file."""

    def check_inputs(self) -> None:
        job, language = self._request["job"], self._kernel.language
        if job["inputs"] and not job.get("first_rules") and job.get("kind") != "source":
            self._of_inputs = input_warnings(self._request["notebook"], job["inputs"], language, self._file)
            if language.lower() == "python":
                self._traces = [
                    assignments.traced(n, self._cells) for n in by_variable(job["inputs"], self._cells)
                ]

    def cell_start(self, cell: Any, place: str) -> None:
        self._place, self._number = place, number_of(cell) or 0
        watched = [trace.name for trace in self._traces if self._number in trace.may_be_overwritten_in]
        self._identities = self._identities_of(watched)

    def cell_complete(self, has_failed: bool) -> None:
        self._read()
        for name, identity in self._identities_of([] if has_failed else list(self._identities)).items():
            if all(now != before for now, before in zip(identity, self._identities[name], strict=True)):
                self._of_inputs.append(assignments.overwritten(name, self._number, self._file))

    def _identities_of(self, names: list[str]) -> dict[str, list[str]]:
        """Only the kernel can tell what `%run` or `import *` sets."""
        expressions = {name: _IDENTITY.format(name) for name in names}
        found = self._kernel.run("", self._place, expressions) if names else {}
        return {name: text.split(",") for name, text in found.items()}

    def _read(self) -> None:
        for category, message in _WARNING.findall(self._written.text()):
            if len(self._shown) < _MOST_WARNINGS and not message.startswith(_HOW_TO_EXIT):
                text = clipped(message.strip(), _WARNING_BYTES)
                self._shown[f"{category}: {text} ({self._kernel.where(self._place)})"] = None
        self._written = Log(_READ_BYTES)
