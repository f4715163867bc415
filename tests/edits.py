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
    "module$.level()": "module$ level$",
    "os.environ.get('REGION$')": "REGION$ region$",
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
MADE_FROM_OTHERS = {
    *("alias$", "wrapped$", "derived$", "defaulted$", "operations$", "Child$", "options$"),
    *("load$ made$", "level$ module$"),
}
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
    # For each value that the function returns, the names that it depends on.
    terms: list[set[str]] = field(default_factory=list)
    edited: set[str] = field(default_factory=set)
    # Its author makes only changes that can be stored, and runs the cells below each again.
    tidy: bool = False
    warnings: list[str] = field(default_factory=list)

    def __str__(self):
        return "\n# %%\n".join([f"# Seed {self.seed}", *self.cells, *(f"# {each}" for each in self.warnings)])


def story(seed):
    chance = random.Random(seed)
    told = Story(seed, tidy=chance.random() < 0.4)

    def written(cell):
        return re.sub("#", lambda _: str(chance.randint(1, 9)), cell.replace("$", f"_{seed}"))

    def function():
        terms = chance.sample(list(TERMS), chance.randint(1, 3))
        told.terms += [{*written(TERMS[term]).split()} for term in terms]
        return written(f"@ax.action\ndef job$(): return repr([{', '.join(terms)}])")

    told.cells = [written(cell) for cell, _ in FIRST]
    known = [(cell, names) for cell, (_, names) in zip(told.cells, FIRST, strict=True) if names]
    # The latest cell for each name that is made from others.
    below = {names: cell for cell, names in known if names in MADE_FROM_OTHERS}
    weights = [10, 0 if told.tidy else 4, 3, 3]
    edits = chance.choices([STORABLE, UNSTORABLE, known, UNRELATED], weights, k=chance.randint(2, 8))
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
        relevant = [each for each in kind if any(term & {*written(each[1]).split()} for term in told.terms)]
        cell, names = chance.choice(relevant if relevant and chance.random() < 0.85 else kind)
        known.append((cell := written(cell), names))
        told.edited |= {*written(names).split()}
        if kind is not UNSTORABLE and names in MADE_FROM_OTHERS and (told.tidy or "@" in cell):
            below[names] = cell
        if chance.random() < 0.15:
            cell += "\n1 / 0\n" + written(chance.choice(STORABLE + UNSTORABLE)[0])
        told.cells.append(cell)
        if told.tidy or chance.random() < 0.3:
            told.cells.append("\n".join(below.values()))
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
    about = [name for term in told.terms if term & told.edited for name in term]
    warned = any(re.search(rf"{name}\b", warning) for warning in told.warnings for name in about)
    assert warned or not told.warnings, f"A false alarm:\n{told}"
    assert after == before or not told.tidy, f"{before} needlessly became {after}: {said}\n{told}"
    if after == before:
        return "failed" if after == "failed" else "same, stored again" if stored_again else "same"
    assert warned, f"{before} became {after} with no warning:\n{told}"
    assert any(name in each for each in said for name in about), f"{before} silently became {after}:\n{told}"
    return "blocked" if after == "blocked" else "warned"
