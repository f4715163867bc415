"""Rebuilds a function from its stored source, and runs setups."""

import __future__

import ast
import importlib
import inspect
import linecache
import os
import sys
import threading
from collections.abc import Callable, Mapping
from contextvars import ContextVar
from pathlib import Path
from typing import Any

from msgspec import Struct, field

from axiom_nb.model.errors import AxiomError, InvalidInput
from axiom_nb.model.stored_source import StoredSetup, StoredSource
from axiom_nb.platform.interpreter import parse
from axiom_nb.stored_code import sharing, stored_modules
from axiom_nb.stored_code.modules import folder_of
from axiom_nb.stored_code.stored import digest, reference_of

Resolve = Callable[[str, str], object]
_Definitions = dict[str, object]  # a statement, and the value that it bound


class _Once(Struct):
    """Runs a setup once.

    Each setup has its own lock, so a slow setup delays only the functions that need it.
    """

    lock: threading.RLock = field(default_factory=threading.RLock)
    made: dict[str, object] | None = None
    definitions: _Definitions = field(default_factory=dict)


_runs: dict[object, _Once] = {}
_restoring: ContextVar["_Restoration | None"] = ContextVar("restoring", default=None)


def restore(source: StoredSource, resolve: Resolve) -> Callable[..., Any]:
    """Each call makes a new module that is never freed, so keep the function that it returns."""
    if not source["available"]:
        raise AxiomError(source["why_not"])
    token = _restoring.set(restoration := _Restoration(source, resolve))
    try:
        return restoration.rebuild(source, {})[0]
    except AxiomError:
        raise
    except ImportError as error:
        raise AxiomError(
            f"{source['name']!r} needs an import that fails in {sys.executable}: {error}."
            " Install the module there, or put it back."
        ) from error
    except (Exception, SystemExit) as error:
        raise AxiomError(
            f"{source['name']!r} cannot be rebuilt from its stored source: {type(error).__name__}: {error}."
            " Mend the cause, or define it again."
        ) from error
    finally:
        _restoring.reset(token)


def is_restoring() -> bool:
    return _restoring.get() is not None


def home_being_restored() -> Path | None:
    """The folder of the home whose function the caller is rebuilding, if it is."""
    return restoration._home if (restoration := _restoring.get()) else None


def restore_in_child(name: str, source: StoredSource, resolve: Resolve) -> None:
    """Rebuilds, in a child process, a module in which the parent process rebuilt stored source."""
    del sys.modules[name]
    if (first := name.rstrip("_")) not in sys.modules:
        _Restoration(source, resolve, in_child=True).rebuild(source, {})
    sys.modules[name] = sys.modules[first]


class _Restoration(Struct):
    """Rebuilds one function with its setups."""

    root: StoredSource
    resolve: Resolve
    in_child: bool = False

    @property
    def _home(self) -> Path | None:
        return getattr(getattr(self.resolve, "__self__", None), "home", None)

    def rebuild(
        self, source: StoredSource, definitions: _Definitions
    ) -> tuple[Callable[..., Any], dict[str, Any]]:
        _extend_path(source)
        if source["module"]:
            namespace = vars(importlib.import_module(source["module"]))
            if (function := namespace.get(source["name"])) is None:
                raise AxiomError(
                    f"The module {source['module']} no longer has {source['name']!r}. Put it back."
                )
            while reference_of(function):
                function = function.__wrapped__
            for setup in source["setups"]:
                self._made_by(setup, definitions)
            return function, namespace
        namespace = vars(module := stored_modules.new_module(source))
        if not self.in_child:
            stored_modules.offer_to_children(module, self.root, self._home)
        namespace.update(
            {variable: self.resolve(*target) for variable, target in source["references"].items()}
        )
        for setup in source["setups"]:
            namespace.update(self._made_by(setup, definitions))
        self._execute(source, namespace, definitions)
        return namespace[source["name"]], namespace

    def _made_by(self, setup: StoredSetup, definitions: _Definitions) -> dict[str, object]:
        once = _runs.setdefault(digest(setup["source"]), _Once())
        with once.lock:
            if once.made is None:
                once.definitions = dict(definitions)
                once.made = call_setup(*self.rebuild(setup["source"], once.definitions), setup["makes"])
        definitions.update(once.definitions)
        return once.made

    def _execute(self, source: StoredSource, namespace: dict[str, Any], definitions: _Definitions) -> None:
        """What a setup has defined is reused, so that the objects it made belong to the same classes."""
        text, filename = source["text"], f"<stored {source['name']} {digest(source)}>"
        linecache.cache[filename] = (len(text), None, [line + "\n" for line in text.split("\n")], filename)
        flags = __future__.annotations.compiler_flag if text.startswith("from __future__") else 0

        def run(statement: ast.stmt) -> None:
            exec(compile(ast.Module([statement], []), filename, "exec", flags, dont_inherit=True), namespace)

        tree = parse(text)
        for statement in tree.body:
            if not sharing.bound_by(statement):
                run(statement)
        keys, shared = sharing.keys_for(tree, namespace, source["references"]), {}
        with sharing.lock:
            for statement in tree.body:
                if not (name := sharing.bound_by(statement)):
                    continue
                key = self._home, flags, keys.get(name)
                if (written := ast.dump(statement)) in definitions:
                    namespace[name] = definitions[written]
                elif key in sharing.known:
                    namespace[name] = sharing.known[key][0]
                else:
                    run(statement)
                definitions[written] = namespace[name]
                if name in keys:
                    shared[key] = namespace[name], namespace
            sharing.known.update({key: each for key, each in shared.items() if key not in sharing.known})


def _extend_path(source: StoredSource) -> None:
    for module, folder in source["folders"].items():
        if (loaded := folder_of(module)) not in (None, folder) and os.path.isdir(folder):
            raise AxiomError(
                f"{source['name']!r} needs the module {module} in {folder}, but this process has already"
                f" imported the one in {loaded}. Rename one of them."
            )
        if module not in sys.modules:
            sys.path[:] = [folder, *(entry for entry in sys.path if entry != folder)]
            importlib.invalidate_caches()


def call_setup(setup: Callable[[], object], namespace: dict[str, Any], makes: list[str]) -> dict[str, object]:
    result = setup()
    if inspect.iscoroutine(result):
        result.close()
        raise InvalidInput(
            f"The setup {setup.__name__!r} is async. Write it with def, and use asyncio.run()."
        )
    returned = dict(result) if isinstance(result, Mapping) else {}
    namespace.update(returned)
    return {name: namespace[name] for name in makes if name in namespace} | returned
