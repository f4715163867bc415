"""Prints the public surface of whichever `axiom_nb` Python finds, as JSON.

`offers` lists what a program may rely on. `demands` lists, for each call, what a program must supply.
"""

import inspect
import json
import typing
from importlib import import_module

from typer.main import get_command

import axiom_nb
from axiom_nb import cli, testing
from axiom_nb.api.app import App
from axiom_nb.model.limits import Limits
from axiom_nb.widgets import jupyter

# Named by the docs, by stored trigger notebooks or by the parameters of executed notebooks.
IMPORTED = [
    "axiom_nb.sources.folder:poll",
    "axiom_nb.sources.github.api:GitHub",
    "axiom_nb.sources.github.polling:poll",
    "axiom_nb.sources.github:from_webhook",
    "axiom_nb.sources.jira.api:Jira",
    "axiom_nb.sources.jira.polling:poll",
    "axiom_nb.sources.query:poll",
    "axiom_nb.workers.values:restored",
]
PROTOCOLS = ["__enter__", "__iter__", "__len__", "__getitem__", "__fspath__", "__bool__", "__call__"]

offers, demands = set(), {}


def add_call(name, function):
    offers.add(name)
    demands[name] = []
    try:
        parameters = list(inspect.signature(function).parameters.values())
    except ValueError:  # It is built in.
        return
    for position, parameter in enumerate(parameters):
        kind, default = parameter.kind, parameter.default
        if kind in (parameter.POSITIONAL_ONLY, parameter.POSITIONAL_OR_KEYWORD):
            offers.add(f"{name} takes {parameter.name} at position {position}")
        if kind is parameter.VAR_POSITIONAL:
            offers.add(f"{name} takes any number of arguments")
        elif kind is parameter.VAR_KEYWORD:
            offers.update(f"{name} takes {keyword}=" for keyword in keywords(parameter.annotation))
        else:
            if kind is not parameter.POSITIONAL_ONLY:
                offers.add(f"{name} takes {parameter.name}=")
            if default is parameter.empty:
                demands[name].append(parameter.name)
            elif isinstance(default, str | int | float):
                offers.add(f"{name} has {parameter.name}={default!r} by default")


def keywords(annotation):
    if typing.get_origin(annotation) is typing.Unpack:
        return typing.get_args(annotation)[0].__annotations__
    return ["anything"]


def add_members(name, thing):
    """Of a class or an instance. No property is read."""
    kind = thing if inspect.isclass(thing) else type(thing)
    declared = [field for base in kind.__mro__ for field in vars(base).get("__annotations__", ())]
    for member in {*dir(thing), *declared}:
        if member in PROTOCOLS and hasattr(kind, member):
            offers.add(f"{name}.{member}")
        elif inspect.isfunction(found := inspect.getattr_static(thing, member, None)) and member[0] != "_":
            add_call(f"{name}.{member}", found)
        elif member[0] != "_":
            offers.add(f"{name}.{member}")


def add_package():
    for name in axiom_nb.__all__:
        offers.add(f"__all__ has {name}")
        thing = getattr(axiom_nb, name)
        if not inspect.isclass(thing):
            add_call(name, thing)
        elif issubclass(thing, BaseException):
            offers.update(f"{name} is a {base.__name__}" for base in thing.__mro__)
        else:
            add_members(name, thing)
    widgets = {n: w for n, w in vars(jupyter).items() if getattr(w, "__module__", "") == jupyter.__name__}
    made = {"File": axiom_nb.File, "Retry": axiom_nb.Retry, "ManualClock": testing.ManualClock}
    for name, thing in (made | {n: getattr(axiom_nb.widgets, n) for n in widgets if n[0].isupper()}).items():
        add_call(f"{name}()", thing)
    add_members("ManualClock", testing.ManualClock)
    for path in IMPORTED:
        module, _, name = path.partition(":")
        add_call(path, getattr(import_module(module), name))
    offers.update(f"the limit {name}" for name in vars(Limits()))


def add_handles(ax):
    """What calls return. Their classes are private, and may move."""

    @ax.action
    def look():
        add_members("current_step()", axiom_nb.current_step())

    @ax.workflow(on="placed")
    def flow(ctx):
        step = ctx.start.execute(look)
        seen = {"ctx": ctx, "ctx.start": ctx.start, "ctx.event": ctx.event, "ctx.subject": ctx.subject}
        for name, thing in (seen | {"Step": step, "Match": ctx.all_match(bool, step)}).items():
            add_members(name, thing)
        ctx.ask("Well?")

    emitted = ax.emit("placed", ref="order/1")
    ax.settle()
    handles = {
        "ax": ax,
        "ax.backtest()": ax.backtest(flow, stubs={"look": None}),
        "ax.definitions()": ax.definitions(),
        "ax.definitions()[0]": ax.definitions()[0],
        "ax.emit()": emitted,
        "ax.emit_many()": ax.emit_many([]),
        "ax.history": ax.history,
        "ax.history.runs()": ax.history.runs(),
        "ax.inbox()": ax.inbox(),
        "ax.prune()": ax.prune("P1D", dry_run=True),
        "ax.runs()": ax.runs(),
        "ax.secrets": ax.secrets,
        "ax.sql()": ax.sql("from runs"),
        "ax.tokens": ax.tokens,
        "ax.tokens.make()": ax.tokens.make("owner"),
        "ax.trigger()": ax.trigger("any"),
        "Run": ax.runs()[0],
        "Run.steps[0]": ax.runs()[0].steps[0],
        "Subject": ax.subject("order/1"),
        "Task": ax.inbox()[0],
    }
    for name, thing in handles.items():
        add_members(name, thing)


def add_views(ax):
    columns = "SELECT table_name, column_name, column_index, data_type FROM duckdb_columns()"
    for view, column, position, kind in ax.sql(f"{columns} WHERE schema_name = 'main' AND NOT internal"):
        offers.add(f"the view {view} has {column} {kind} at position {position}")


def add_command(name, command):
    offers.add(name)
    arguments = [p for p in command.params if p.param_type_name == "argument"]
    options = [p for p in command.params if p.param_type_name == "option"]
    offers.update(f"{name} takes {p.name} at position {n}" for n, p in enumerate(arguments))
    for option in options:
        value = "" if option.is_flag else " VALUE"
        offers.update(f"{name} {flag}{value}" for flag in [*option.opts, *option.secondary_opts])
    demands[name] = [p.name for p in command.params if p.required]
    for word, inner in getattr(command, "commands", {}).items():
        add_command(f"{name} {word}", inner)


def add_routes():
    document = App().openapi()

    def fields(schema, within=()):
        """The path of each field at any depth, and whether it must be there."""
        if (ref := schema.get("$ref")) and ref not in within:
            yield from fields(document["components"]["schemas"][ref.rpartition("/")[2]], (*within, ref))
        for inner in [*schema.get("anyOf", ()), *([schema["items"]] if "items" in schema else [])]:
            yield from fields(inner, within)
        for name, inner in schema.get("properties", {}).items():
            yield name, name in schema.get("required", ())
            yield from ((f"{name}.{path}", False) for path, _ in fields(inner, within))

    def body(message):
        return [
            f for content in message.get("content", {}).values() for f in fields(content.get("schema", {}))
        ]

    for path, operations in document["paths"].items():
        for method, operation in operations.items():
            offers.add(route := f"{method.upper()} {path}")
            taken = [
                (f"{p['name']} in the {p['in']}", p.get("required")) for p in operation.get("parameters", ())
            ]
            taken += body(operation.get("requestBody", {}))
            offers.update(f"{route} takes {name}" for name, _ in taken)
            demands[route] = [name for name, required in taken if required]
            for status, response in operation["responses"].items():
                offers.update(f"{route} gives {status} {name}" for name, _ in [("", False), *body(response)])


if __name__ == "__main__":
    add_package()
    with axiom_nb.open(":memory:") as ax:
        add_handles(ax)
        add_views(ax)
    add_command("axiom-nb", get_command(cli.app))
    add_routes()
    print(json.dumps({"offers": sorted(offers), "demands": demands}))
