"""The project's own modules that a stored function imports, and whether this process has the same ones."""

import ast
import importlib.util
import os
import sys
from collections.abc import Callable, Iterable, Iterator
from functools import lru_cache

from axiom_nb.model.stored_source import StoredSource
from axiom_nb.platform.interpreter import parse
from axiom_nb.stored_code import modules
from axiom_nb.stored_code.analysis.staleness import names_in, same_code
from axiom_nb.stored_code.loaded import Version, changed_after, is_own, last_seen, loaded, on_disk

_own_caveats: set[str] = set()


def imported_by(text: str) -> dict[str, Version]:
    """Follows import statements transitively, so the result does not depend on which of them have run."""
    return _follow_imports([text], lambda name: loaded(name) or _to_import(name))


def imported_in(texts: list[str], folders: list[str]) -> list[Version]:
    """What a new process would import for that code, if it looks in those folders first."""

    def find(name: str) -> Version | None:
        return next(filter(None, (_in(folder, name) for folder in folders)), None) or _to_import(name)

    return list(_follow_imports(texts, find).values())


def to_be_run(source: StoredSource, is_live: bool) -> list[Version]:
    """The function's modules: as this process has loaded them if it runs here, and else as on disk."""

    def find(name: str) -> Version | None:
        return (loaded(name) if is_live else None) or _in_folder(source, name) or _to_import(name)

    return list(_follow_imports([f"import {name}" for name in source.get("modules", ())], find).values())


def _follow_imports(texts: list[str], find: Callable[[str], Version | None]) -> dict[str, Version]:
    found: dict[str, Version] = {}
    pending, seen = [name for text in texts for name in _imports(text, "")], set()
    while pending:
        if (name := pending.pop()) in seen:
            continue
        seen.add(name)
        if version := find(name):
            found[name] = version
            is_package = version.file.endswith("__init__.py")
            pending.extend(_imports(version.text, name if is_package else name.rpartition(".")[0]))
    return dict(sorted(found.items()))


def imported_here() -> dict[str, Version]:
    return {name: version for name, _ in last_seen() if (version := loaded(name))}


def digest_here(name: str) -> str | None:
    """The digest of the module's version that this process has loaded, or would load."""
    version = loaded(name) or _to_import(name)
    return version.digest if version else None


def _to_import(name: str) -> Version | None:
    file = modules.file_of(name)
    return on_disk(file) if file and is_own(name, file) else None


@lru_cache(maxsize=4096)
def _imports(text: str, package: str) -> frozenset[str]:
    """`from a import b` also counts as an import of `a.b`, which may be a module."""
    try:
        tree = parse(text)
        nodes = ast.walk(tree) if "import_module" in text or "__import__" in text else _statements(tree)
        named = [name for node in nodes for name in _named_by(node, package)]
    except (SyntaxError, ValueError, ImportError):
        return frozenset()
    return frozenset(name.rsplit(".", up)[0] for name in named for up in range(name.count(".") + 1))


def _statements(node: ast.AST) -> Iterator[ast.AST]:
    for part in ("body", "orelse", "handlers", "finalbody", "cases"):
        for inner in getattr(node, part, ()):
            yield inner
            yield from _statements(inner)


def _named_by(node: ast.AST, package: str) -> Iterator[str]:
    match node:
        case ast.Import(names=names):
            yield from (alias.name for alias in names)
        case ast.ImportFrom(module=module, names=names, level=level) if package or not level:
            base = importlib.util.resolve_name("." * level + (module or ""), package)
            yield from (f"{base}.{alias.name}" for alias in names)
        case ast.Call(
            func=ast.Name(id="import_module" | "__import__") | ast.Attribute(attr="import_module"),
            args=[ast.Constant(value=str(name)), *_],
        ) if name and (package or not name.startswith(".")):
            yield importlib.util.resolve_name(name, package)


def is_current(source: StoredSource) -> bool:
    """False when this process holds an outdated import of a module that the source needs."""
    if "modules" in source:
        recorded = source["modules"]
    else:  # Source stored in format 1 has no digests, and runs with its modules as they now are.
        tops = _folders(source)
        recorded = {name: "" for name, _ in last_seen() if name.partition(".")[0] in tops}
    for name, digest in recorded.items():
        if (held := loaded(name)) and held.digest != digest:
            now = _in_folder(source, name) or on_disk(held.file)
            if now and now.digest != held.digest:
                return False
    return True


def differences(source: StoredSource) -> list[str]:
    """A warning for a step or a run, if this process would run the source with modules that have changed."""
    changed = [
        name
        for name, digest in source.get("modules", {}).items()
        if (version := loaded(name) or _in_folder(source, name)) and version.digest != digest
    ]
    caveats = [each for each in source.get("caveats", ()) if each not in _own_caveats]
    if not changed:
        return caveats
    return [
        f"{source['name']!r} ran with a version of {_listed(changed)} other than the one that it was defined"
        " with. Define it again to record the new version, and upgrade any run that began before.",
        *caveats,
    ]


def with_caveats(source: StoredSource, caveats: Iterable[str]) -> StoredSource:
    """Returns the source with more warnings, which are shown when any other process runs it."""
    if not (added := set(caveats)):
        return source
    _own_caveats.update(added)
    noted = source.copy()
    noted["caveats"] = sorted({*source.get("caveats", ()), *added})
    return noted


def behind_a_reload(names: Iterable[str]) -> list[str]:
    """The modules that imported something from another module, which has been reloaded with changes since."""
    return [
        name
        for name in names
        if (version := loaded(name))
        if any(_took_from(other, name, version) for other in changed_after(name))
    ]


def _took_from(other: str, name: str, version: Version) -> bool:
    namespace, theirs = vars(sys.modules[name]), vars(sys.modules.get(other, sys))
    eager = names_in(each for each in version.unit.tree.body if not isinstance(each, ast.If))
    for variable, (*_, binding) in version.unit.bindings().items():
        if not binding.alias:
            continue
        value, module = namespace.get(variable), getattr(binding.node, "module", None)
        if module and f".{other}".endswith(f".{module}"):
            now = theirs.get(binding.alias.name, value)
            if not (same_code(value, now) if callable(value) else value is now or repr(value) == repr(now)):
                return True
        elif variable in eager and value is sys.modules.get(other):
            return True
    return False


def edited_since_import(source: StoredSource) -> list[str]:
    """A warning for whoever defines a function whose modules' files have changed since they were imported."""
    edited = [
        name
        for name in source.get("modules", {})
        if (held := loaded(name)) and (now := on_disk(held.file)) and now.digest != held.digest
    ]
    if not edited:
        return []
    return [
        f"{source['name']!r} uses {_listed(edited)}, edited since this process imported it. This process runs"
        " the old code, and any other runs the new. Call importlib.reload, or restart."
    ]


def _listed(names: Iterable[str]) -> str:
    return ", ".join(f"the module {name}" for name in names)


def _folders(source: StoredSource) -> dict[str, str]:
    nested = (_folders(setup["source"]) for setup in source["setups"])
    return {top: folder for each in (*nested, source["folders"]) for top, folder in each.items()}


def _in_folder(source: StoredSource, name: str) -> Version | None:
    """Finds the file that a new process would import."""
    return _in(folder, name) if (folder := _folders(source).get(name.partition(".")[0])) else None


def _in(folder: str, name: str) -> Version | None:
    path = os.path.join(folder, *name.split("."))
    return on_disk(f"{path}/__init__.py") or on_disk(f"{path}.py")
