"""Which libraries can be imported before a notebook begins without changing what it does."""

import ast
import re
import sys
from collections.abc import Iterator
from functools import lru_cache

from axiom_nb.actions.notebook.kernels.fork_server.private_apis import NARWHALS_MODULES
from axiom_nb.actions.notebook.parameters.assignments import statements_of
from axiom_nb.actions.notebook.parameters.statements import Statement, parsed, will_run
from axiom_nb.model.values import JsonObject

# What a kernel that saves checkpoints imports.
CHECKPOINTS = "axiom_nb.actions.notebook.checkpoints.state.requests"
# The libraries that are tested as safe to fork, each with the modules that it imports on first use.
# Where two are named, both must be there.
FORK_SAFE = {
    "numpy": [],
    "pyarrow": [],
    "pandas": [
        "pyarrow.pandas_compat",
        "pyarrow.vendored.version",
        "pandas.io.formats.html",
        "pandas.io.formats.string",
    ],
    "scipy": [],
    "sklearn": NARWHALS_MODULES,
    "matplotlib": [],
    "matplotlib.pyplot": [
        "matplotlib.backends.backend_agg",
        "IPython.core.pylabtools",
        *(f"PIL.{kind}ImagePlugin" for kind in ("Bmp", "Gif", "Jpeg", "Ppm", "Png")),
    ],
    "axiom_nb": ["pydantic_core", "axiom_nb.client.axiom", "axiom_nb.client.by_hand.context"],
    "axiom_nb pandas": ["pyarrow.parquet", "axiom_nb.values.frames"],
    CHECKPOINTS: ["axiom_nb.actions.notebook.checkpoints.state.ahead"],
}
# Importing one of these affects no other library, though using it may.
_HARMLESS_IMPORTS = {
    *sys.stdlib_module_names,
    *("IPython", "ipywidgets", "altair", "duckdb", "httpx", "joblib", "openpyxl", "PIL", "plotly", "polars"),
    *("requests", "scrapbook", "seaborn", "sqlalchemy", "statsmodels", "tqdm", "yaml"),
}
# Nor does using one of these.
_HARMLESS_MODULES = {
    *("collections", "csv", "dataclasses", "datetime", "decimal", "enum", "fractions", "functools", "glob"),
    *("hashlib", "io", "itertools", "json", "math", "pathlib", "re", "statistics", "string", "textwrap"),
    *("time", "typing", "uuid", "zoneinfo", "__future__", "IPython.display", "os.path"),
}
_HARMLESS_OS = {"path", "getcwd", "getenv", "getpid", "getppid", "listdir", "makedirs"}
_RISKY_BUILTINS = {
    "__import__",
    "__builtins__",
    "vars",
    "exec",
    "setattr",
    "delattr",
    "getattr",
    "compile",
    "breakpoint",
}
# These change a library's settings, load other code, or lead to another module.
_RISKY_ATTRIBUTES = re.compile(
    r"_.*|os|sys|environ|use|seed|rc|rcParams|options|set_option|set_config|seterr|switch_backend"
    r"|read_pickle|load|eval|tzset|symlink_to"
)
# These parts of safe libraries open windows, or set themselves up in the running kernel.
_NEED_A_KERNEL = re.compile(r"matplotlib\.backends|axiom_nb\.(widgets|history|demo|testing|api|lab|cli)\b")
_RISKY_FILES = re.compile(r"matplotlibrc|\.mplstyle|\.py$|\.pth$")
_SETS_VARIABLES = re.compile(r"environ\[[^]]*\] *=(?!=)|environ\.(update|setdefault)|putenv|%(set_)?env ")


def imports_ahead(notebook: JsonObject) -> list[str]:
    """The safe libraries that it imports before any statement that could affect them."""
    return list(_imports_ahead(tuple(cell["source"] for cell in notebook["cells"] if will_run(cell))))


@lru_cache(maxsize=64)
def _imports_ahead(sources: tuple[str, ...]) -> list[str]:
    found: list[str] = []
    # Each name that stands for a module, or for something from one, and that module.
    origins: dict[str, str] = {}
    for statement in (each for source in sources for each in parsed(source).statements):
        node = statement.node
        for name, module, member in _imported(node):
            path = f"{module}.{member}" if member else module
            # `import os.path` binds `os`.
            origins[name] = name if not member and module.startswith(f"{name}.") else path
            if not _is_safe(path):
                if module.partition(".")[0] not in _HARMLESS_IMPORTS or member == "*":
                    return found
            elif isinstance(node, ast.Import | ast.ImportFrom):
                is_package = "." not in module or module == "axiom_nb.sources"
                wanted = f"{module}:{member}" if is_package and member.islower() else module
                found += [] if wanted in found else [wanted]
        if not _is_harmless(statement, origins):
            break
    return found


def preloads(notebook: JsonObject, preload: list[str]) -> list[str]:
    """A variable that the notebook sets above an import takes effect, even if that module is in `preload`."""
    later: set[str] | None = None
    for statement in statements_of(notebook["cells"]) if preload else ():
        if later is not None:
            later.update(module.partition(".")[0] for _, module, _ in _imported(statement.node))
        elif _SETS_VARIABLES.search(" ".join([*statement.magics, ast.unparse(statement.node or ast.Pass())])):
            later = set()
    later = (later or set()) - sys.stdlib_module_names - {"axiom_nb"}
    # These import one another.
    later |= set(FORK_SAFE) if later else set()
    return [name for name in preload if name.partition(".")[0] not in later]


def _is_safe(module: str) -> bool:
    return module.partition(".")[0] in FORK_SAFE and not _NEED_A_KERNEL.match(module)


def _imported(statement: ast.stmt | None) -> Iterator[tuple[str, str, str]]:
    """The name that each import binds, its module, and what it takes from that module."""
    for node in ast.walk(statement) if statement else ():
        if isinstance(node, ast.Import):
            yield from ((each.asname or each.name.partition(".")[0], each.name, "") for each in node.names)
        elif isinstance(node, ast.ImportFrom):
            module = "." * node.level + (node.module or "")
            yield from ((each.asname or each.name, module, each.name) for each in node.names)


def _is_harmless(statement: Statement, origins: dict[str, str]) -> bool:
    if statement.node is None or statement.is_dynamic:
        return False
    if any(not re.fullmatch(r"%matplotlib inline\s*|%%(time|capture)\b.*", m) for m in statement.magics):
        return False
    return not any(_is_risky(node, origins) for node in _parts(statement.node, origins))


def _parts(node: ast.AST, origins: dict[str, str]) -> Iterator[ast.AST]:
    """Every node, less those that only look at the process."""
    match node:
        case ast.Attribute(ast.Name(id=name), attribute, ast.Load()) if (
            origins.get(name) == "os" and attribute in _HARMLESS_OS
        ):
            return
        case ast.Compare(ast.Constant(), [ast.In() | ast.NotIn()], [ast.Attribute(attr="modules")]):
            return
        case ast.Subscript(ast.Attribute(ast.Name(), "environ"), ast.Constant(), ast.Load()):
            return
        case ast.Attribute(ast.Attribute(ast.Name(), "environ"), "get") | ast.Attribute(attr="__version__"):
            return
    yield node
    for child in ast.iter_child_nodes(node):
        yield from _parts(child, origins)


def _is_risky(node: ast.AST, origins: dict[str, str]) -> bool:
    match node:
        case ast.Name(id=name) if origin := origins.get(name):
            parts = origin.split(".")
            is_plain = parts[0] in _HARMLESS_MODULES or ".".join(parts[:2]) in _HARMLESS_MODULES
            is_setting = len(parts) > 1 and _RISKY_ATTRIBUTES.fullmatch(parts[-1]) and parts[0] != "json"
            return bool(is_setting) or not (is_plain or _is_safe(origin))
        case ast.Name(id=name):
            return name in _RISKY_BUILTINS
        case ast.Attribute(ast.Name(id=name), "load") if origins.get(name) == "json":
            return False
        case ast.Attribute(value, attribute, context):
            while isinstance(value, ast.Attribute):
                value = value.value
            is_patch = not isinstance(context, ast.Load) and getattr(value, "id", None) in origins
            return is_patch or bool(_RISKY_ATTRIBUTES.fullmatch(attribute))
        case ast.Constant(value=str(text)):
            return bool(_RISKY_FILES.search(text))
    return False
