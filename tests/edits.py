"""Random edits of a notebook's cells, played in a real kernel that is then killed.

Each story has names of its own, so that many share one kernel and one restart.
"""

import json
import random
import re
from collections import Counter
from dataclasses import dataclass, field
from pathlib import Path

from tests.kernels import OPEN, Kernel

# In a cell, `$` is the story's number and each `#` is a new digit. Beside it are the names that it changes.
FIRST = [
    ("import math, os, functools, dataclasses, importlib, module$", ""),
    ("rate$, base$ = #, #", "rate$ base$"),
    ("items$ = [#, #]", "items$"),
    ("table$ = {'a': #, 'more': [#]}", "table$"),
    ("from math import floor as rounded$", "rounded$"),
    ("def inner$(x): return x + base$", "inner$"),
    ("def helper$(x): return inner$(x) * rate$", "helper$"),
    ("def other$(x): return x - #", "other$"),
    ("alias$ = other$", "alias$"),
    ("def doubled$(f): return lambda x: 2 * f(x)", "doubled$"),
    ("@doubled$\ndef wrapped$(x): return x + #", "wrapped$"),
    ("derived$ = rate$ * #", "derived$"),
    ("def defaulted$(x=base$): return x", "defaulted$"),
    ("operations$ = {'f': other$, 'g': lambda x: x * #}", "operations$"),
    ("class Base$:\n    size = #\n    tags = [#]\n    def n(self): return self.size + rate$", "Base$"),
    ("class Child$(Base$):\n    extra = base$", "Child$"),
    ("@dataclasses.dataclass\nclass Options$:\n    n: int = #", "Options$"),
    ("options$ = Options$(#)", "options$"),
    ("@ax.setup\ndef load$():\n    global made$\n    made$ = {'n': inner$(#)}", "load$ made$"),
]
# What a function may return, and every name that its value depends on.
TERMS = {
    "rate$": "rate$",
    "items$": "items$",
    "table$": "table$",
    "rounded$(2.5)": "rounded$",
    "helper$(1)": "helper$ inner$ rate$ base$",
    "alias$(1)": "alias$ other$ rate$",
    "wrapped$(1)": "wrapped$ doubled$",
    "derived$": "derived$ rate$",
    "defaulted$()": "defaulted$ base$",
    "[f(2) for f in operations$.values()]": "operations$ other$ rate$",
    "[Base$().n(), Base$.tags]": "Base$ rate$",
    "[Child$().n(), Child$.extra, Child$.tags]": "Child$ Base$ rate$ base$",
    "[options$.n, Options$().n]": "options$ Options$",
    "made$": "made$ load$ inner$ base$ rate$",
    "module$.level()": "module$",
    "os.environ.get('REGION$')": "REGION$",
}
STORABLE = [
    *FIRST[1:],
    ("rate$ = #", "rate$"),
    ("base$ = #.5", "base$"),
    ("from math import ceil as rounded$", "rounded$"),
    ("def rounded$(x): return x * #", "rounded$"),
    ("def inner$(x): return x * # - base$", "inner$"),
    ("inner$ = lambda x: x + #", "inner$"),
    ("def helper$(x): return x + rate$ + #", "helper$"),
    ("def other$(x): return x * rate$", "other$"),
    ("def alias$(x): return #", "alias$"),
    ("def doubled$(f): return lambda x: # + f(x)", "doubled$"),
    ("%time rate$ = #", "rate$"),
    ("if rate$ > 4:\n    base$ = 1\nelse:\n    base$ = 2", "base$"),
    ("@ax.setup\ndef region$():\n    os.environ['REGION$'] = '#'", "region$ REGION$"),
    ("@ax.setup\ndef level$():\n    module$.LEVEL = #", "level$ module$"),
    (
        "open('module$.py', 'a').write('\\nLEVEL = #\\n')\nimportlib.reload(module$)",
        "module$",
    ),
]
UNSTORABLE = [
    ("rate$ = len(str(base$)) + int(os.path.isdir('.'))", "rate$"),
    ("base$ += #", "base$"),
    ("for rate$ in range(#): pass", "rate$"),
    ("items$.append(#)", "items$"),
    ("same = items$\nsame[0] = #", "items$"),
    ("table$['more'].append(#)", "table$"),
    ("def fill(d): d['a'] = #\nfill(table$)", "table$"),
    ("operations$['g'] = lambda x: #", "operations$"),
    ("Base$.size = #", "Base$"),
    ("Child$().tags.append(#)", "Base$ Child$"),
    ("setattr(Child$, 'extra', #)", "Child$"),
    ("options$.n = #", "options$"),
    ("made$['n'] = #", "made$"),
    ("made$ = dict(n=len(dir()))", "made$"),
    ("module$.LEVEL = #", "module$"),
    ("module$.configure(#)", "module$"),
    ("os.environ['REGION$'] = '#'", "REGION$"),
    ("del rate$", "rate$"),
    ("del inner$", "inner$"),
]
UNRELATED = [
    "print(rate$, items$)",
    "scratch = [helper$(n) for n in range(3)]\nscratch.sort()",
    "copy = list(items$)\ncopy.append(#)",
    "os.environ['OTHER$'] = '#'",
    "module$.UNUSED = #",
    "Child$().n(); module$.level()",
]
MODULE = "LEVEL = 0\ndef level(): return LEVEL\ndef configure(n):\n    global LEVEL\n    LEVEL = n\n"
RESULT = """
import json
def result(name):
    try:
        run = ax.start(name, subject="s").wait(120)
    except axiom_nb.RunBlocked as blocked:
        ax.runs(workflow=name)[0].cancel()
        return "blocked", [str(blocked)]
    return run.context.get("got", "failed"), run.warnings
"""


@dataclass
class Story:
    seed: int
    cells: list[str] = field(default_factory=list)
    # The names that the function depends on, and those that were edited once all had been defined.
    used: set[str] = field(default_factory=set)
    edited: set[str] = field(default_factory=set)
    warnings: list[str] = field(default_factory=list)

    def __str__(self):
        return "\n# %%\n".join([f"# Seed {self.seed}", *self.cells, *(f"# {each}" for each in self.warnings)])


def story(seed):
    chance, told = random.Random(seed), Story(seed)

    def written(cell):
        return re.sub("#", lambda _: str(chance.randint(1, 9)), cell.replace("$", f"_{seed}"))

    def function():
        terms = chance.sample(list(TERMS), chance.randint(1, 4))
        told.used |= {written(name) for term in terms for name in TERMS[term].split()}
        return written(f"@ax.action\ndef job$(): return repr([{', '.join(terms)}])")

    told.cells = [written(cell) for cell, _ in FIRST]
    known = list(zip(told.cells, (names for _, names in FIRST), strict=True))[1:]
    edits = chance.choices([STORABLE, UNSTORABLE, known, UNRELATED], [10, 2, 3, 3], k=chance.randint(2, 8))
    job, flow = function(), written("@ax.workflow\ndef flow$(ctx): return {'got': job$()}")
    defined_at = chance.choice([0, 0, chance.randrange(len(edits))])
    for index, kind in enumerate(edits):
        if index == defined_at:
            told.cells += [job, flow]
        elif index > defined_at and chance.random() < 0.1:
            told.cells.append(chance.choice([job, function()]))
        if kind is UNRELATED:
            told.cells.append(written(chance.choice(kind)))
            continue
        # Most edits are of something that the function uses.
        relevant = [each for each in kind if told.used & {*written(each[1]).split()}]
        cell, names = chance.choice(relevant if relevant and chance.random() < 0.85 else kind)
        known.append((cell := written(cell), names))
        told.edited |= {*written(names).split()}
        if chance.random() < 0.15:
            cell += "\n1 / 0\n" + written(chance.choice(STORABLE + UNSTORABLE)[0])
        told.cells.append(cell)
    return told


def play(folder: Path, seeds):
    """How many stories ended in each way. Raises at the first whose result changed with no word about why."""
    stories, kernel = [story(seed) for seed in seeds], Kernel(folder)
    for each in stories:
        (folder / f"module_{each.seed}.py").write_text(MODULE)

    def result(told):
        return json.loads(kernel.run(f"print(json.dumps(result('flow_{told.seed}')))").splitlines()[-1])

    try:
        kernel.run(OPEN, RESULT)
        before = {}
        for each in stories:
            printed = kernel.run(*each.cells, may_fail=True)
            each.warnings = re.findall(r"AxiomWarning: (.*)", printed)
            before[each.seed] = result(each)[0], "Stored the action" in printed
        kernel.kill()
        kernel.restart()
        kernel.run(OPEN, RESULT)
        return Counter(_verdict(each, *before[each.seed], *result(each)) for each in stories)
    finally:
        kernel.close()


def _verdict(told, before, stored_again, after, said):
    # A warning counts if it names what was edited, or something that the function makes from that.
    about = [name for name in told.used if told.used & told.edited]
    warned = any(name in warning for warning in told.warnings for name in about)
    assert warned or not told.warnings, f"A false alarm:\n{told}"
    if after == before:
        return "failed" if after == "failed" else "same, stored again" if stored_again else "same"
    assert warned, f"{before} became {after} with no warning:\n{told}"
    assert any(name in each for each in said for name in about), f"{before} silently became {after}:\n{told}"
    return "blocked" if after == "blocked" else "warned"
