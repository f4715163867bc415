"""Seeded random notebooks, whose cells share, change and delete objects of many kinds."""

# ruff: noqa: E501

import random

# Every cell ends with `show()`, which prints each value and which of them are or share the same object.
START = """\
import os, random, sys, collections, dataclasses
import numpy as np
random.seed({seed}); np.random.seed({seed}); rate = 1; generator = np.random.default_rng({seed})
@dataclasses.dataclass(eq=False)
class Node:
    held: object = None
    def scaled(self): return rate * 2
def counter(n):
    def add():
        nonlocal n
        n += rate
        return n
    return add
def plain(value, seen):
    if isinstance(value, np.ndarray):
        sharing = [n for n, other in enumerate(seen) if isinstance(other, np.ndarray) and np.shares_memory(value, other)]
        seen.append(value)
        return value.tolist(), value.strides, sharing
    if isinstance(value, int | float | str | tuple | None): return value
    if found := [n for n, other in enumerate(seen) if other is value]: return 'seen', found
    seen.append(value)
    if isinstance(value, Node): return type(value).__name__, value.scaled(), plain(value.held, seen)
    if isinstance(value, dict): return [(key, plain(each, seen)) for key, each in value.items()]
    if isinstance(value, list | set): return [plain(each, seen) for each in value]
    return value() if callable(value) else value.locked()
def show(*values):
    print(plain(list(values), []), random.random(), np.random.rand(), generator.random())
    print(os.environ.get('MODE'), os.path.basename(os.getcwd()), sys.path[-1][-9:], np.array([1 / 3]))"""

# By the kind of the new variable. A field is a variable of that kind, or a number.
MAKE = {
    "list": ["[{n}, {any}]", "{list}", "{list}[:]", "list({dict}.values())"],
    "dict": ["dict(a={any})", "collections.defaultdict(list, b={any})", "{dict}", "vars({node})"],
    "set": ["set(map(str, range({n}, {n} + 20)))", "{set}", "{set} | set([{n}])"],
    "array": [
        *("np.arange(24.0).reshape(4, 6)", "np.random.rand(3, 3)", "{array}", "{array}.T", "{array}[::-1]"),
        *("{array}[:, ::2]", "{array} * 2", "{array}.copy(order='F')"),
    ],
    "node": ["Node({any})", "type('Sub{n}', (Node,), dict(scaled=lambda self: rate + {n}))({any})", "{node}"],
    "function": ["counter({n})", "lambda: rate * {n}", "{node}.scaled", "{function}"],
}
CHANGE = [
    *("{list}.append({any})", "{list}.reverse()", "{dict}['k{n}'] = {any}", "{node}.held = {any}"),
    *(
        "{set}.add('w{n}')",
        "{set}.difference_update(map(str, range({n})))",
        "{array}[0] = {n}",
        "{array} += 1",
    ),
    *("rate = {n}", "Node.scaled = lambda self: rate * {n}", "random.gauss(0, 1)", "np.random.normal()"),
    *("os.environ['MODE'] = '{n}'", "os.environ.pop('MODE', None)", "sys.path.append('lib{n}')"),
    *("os.makedirs('d{n}', exist_ok=True); os.chdir('d{n}')", "np.set_printoptions(precision={n} % 7 + 1)"),
]


def random_notebook(seed, cells=5):
    chance = random.Random(seed)
    kinds, sources = {}, [START.format(seed=seed)]
    for cell in range(cells - 1):
        if chance.random() < 0.2:
            kinds[name := f"lock{cell}"] = "lock"
            sources.append(f"# setup\n{name} = __import__('threading').Lock()")
            continue
        lines = [_statement(chance, kinds, f"v{cell}_{n}") for n in range(25)]
        sources.append("\n".join([*lines, f"show({', '.join(kinds)})"]))
    return "\n---\n".join(sources)


def _statement(chance, kinds, new_name):
    fields = {"n": chance.randrange(40), "any": chance.choice([*kinds, "None"])}
    for kind in MAKE:
        if names := [name for name in kinds if kinds[name] == kind]:
            fields[kind] = chance.choice(names)
    try:
        if (draw := chance.random()) < 0.05 and fields["any"] in kinds:
            del kinds[fields["any"]]
            return f"del {fields['any']}"
        if draw < 0.5:
            return chance.choice(CHANGE).format(**fields)
        value = chance.choice(MAKE[kind := chance.choice(list(MAKE))]).format(**fields)
    except KeyError:  # There is no variable of that kind yet.
        return "pass"
    kinds[name := chance.choice([new_name, new_name, fields.get(kind, new_name)])] = kind
    return f"{name} = {value}"
