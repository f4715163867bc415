"""What a function's code mentions, and whether an effect elsewhere in its process can change its result."""

import ast
import re
import sys
from collections import Counter
from collections.abc import Iterable
from functools import lru_cache
from typing import Literal

from msgspec import Struct

from axiom_nb.platform.interpreter import parse
from axiom_nb.stored_code.analysis.effects import Effect, changed_variables, split
from axiom_nb.stored_code.analysis.touches import ITEM, touches_in
from axiom_nb.stored_code.loaded import loaded

# A "certain" effect stops the stored source from running. With a "possible" effect it runs, and warns.
Bearing = Literal["certain", "possible"] | None

_PLOTTING = {"altair", "bokeh", "matplotlib", "plotly", "seaborn"}
# These modules read nothing that matters from the environment.
_SELF_CONTAINED = {
    *_PLOTTING,
    *["IPython", "PIL", "axiom_nb", "numpy", "pandas", "polars", "pydantic", "scipy", "sklearn", "tqdm"],
}
_STARTS_PROGRAMS = {"subprocess", "system", "popen", "urllib", "expandvars"}
_FORMATS_TABLES = {"to_string", "to_html", "to_latex", "to_markdown", "array2string"}
_COSMETIC = re.compile(
    r"^(logging|IPython|ipywidgets|axiom_nb|rich|nest_asyncio|faulthandler|matplotlib\.use)\b"
    r"|(?i:threads|verbos|log_?level|warnings$|chained_assignment|\['(axiom|pydevd|tf_cpp)_)"
)
_DISPLAY = re.compile(
    r"^(pandas|numpy|polars|sklearn)\b.*(display|plotting|print|max_|precision|format|width|_tbl_|_fmt_)"
)


class Reach(Struct, frozen=True):
    # The names and attributes that the code reads, its keywords, and `a.b` for each attribute of a name.
    words: frozenset[str] = frozenset()
    strings: frozenset[str] = frozenset()
    packages: frozenset[str] = frozenset()


def reach_of(texts: Iterable[str]) -> Reach:
    parts = [_reach(text) for text in texts]
    return Reach(
        frozenset().union(*(part.words for part in parts)),
        frozenset().union(*(part.strings for part in parts)),
        frozenset().union(*(part.packages for part in parts)),
    )


# These mark code that looks up environment variables, or modules, by names that it computes.
_ANY_VARIABLE, _ANY_MODULE = "<any variable>", "<any module>"


@lru_cache(maxsize=4096)
def _reach(text: str) -> Reach:
    try:
        tree = parse(text)
    except (SyntaxError, ValueError):
        return Reach()
    words, strings, packages, literal_lookups = Counter[str](), set[str](), set[str](), 0
    for node in ast.walk(tree):
        match node:
            case ast.Name(id=word, ctx=ast.Load()) | ast.keyword(arg=str(word)):
                words[word] += 1
            case ast.Attribute(attr=word, ctx=ast.Load()):
                words.update([word, f"{getattr(node.value, 'id', '')}.{word}"])
            case ast.Constant(value=str(string)):
                strings.add(string)
            case ast.Import(names=names):
                packages.update(alias.name.partition(".")[0] for alias in names)
            case ast.ImportFrom(module=module, names=names, level=level):
                packages.update([module.partition(".")[0]] if module and not level else [])
                words.update(alias.name for alias in names if alias.asname)
                words.update(f"{module}.{alias.name}" for alias in names)
        match node:
            case (
                ast.Subscript(value=read, slice=ast.Constant())
                | ast.Call(func=read, args=[ast.Constant(), *_])
            ):
                literal_lookups += bool(re.search(r"(environ(\.\w+)?|getenv)$", _dotted(read)))
            case ast.Call(func=called) if _dotted(called).endswith(("import_module", "__import__")):
                words[_ANY_MODULE] += 1
    words[_ANY_VARIABLE] = words["environ"] + words["getenv"] - literal_lookups
    # Appending to a list is not reading it.
    words.subtract(
        each.root for each in touches_in(tree, True) if each.in_place and (each.bare or not each.call)
    )
    return Reach(frozenset(+words), frozenset(strings), frozenset(packages))


def _dotted(node: ast.expr) -> str:
    return (
        f"{_dotted(node.value)}.{node.attr}" if isinstance(node, ast.Attribute) else getattr(node, "id", "")
    )


def bearing(effect: Effect, reach: Reach) -> Bearing:
    """How an effect on something imported matters to the function.

    A notebook has many effects that do not.
    """
    module, rest = split(effect.target)
    if loaded(module):
        if effect.target[0] not in reach.packages or not rest:
            return None
        if rest[0] in reach.words or rest[0] in reach.strings or rest[0] == ITEM:
            return "certain"
        return _possible_if(reach.words & {"getattr", "vars", "__dict__"})
    if effect.is_environment:
        return _of_environment(effect, reach)
    if _COSMETIC.search(effect.label):
        return None
    if _DISPLAY.search(effect.label):
        return _possible_if(reach.words & _FORMATS_TABLES)
    if effect.target[0] in _PLOTTING:
        return _possible_if(reach.packages & _PLOTTING)
    if effect.target[-1] == "seed" and effect.target[0] in ("random", "numpy"):
        return _of_seed(effect.target[0], reach)
    return _of_library(effect, rest, reach)


def _of_environment(effect: Effect, reach: Reach) -> Bearing:
    names = {effect.key} if effect.key else changed_variables()
    libraries = {each for each in reach.packages - _SELF_CONTAINED if _is_library(each)}
    if reach.words & {"environ", "getenv", "os.environ", "os.getenv"} and names & reach.strings:
        return "certain"
    programs = (reach.words | reach.packages) & _STARTS_PROGRAMS
    if programs and names & {name for each in reach.strings for name in re.findall(r"\$\{?(\w+)", each)}:
        return "certain"
    if _COSMETIC.search(effect.label):
        return None
    if any(name.lower().startswith(f"{library.lower()}_") for name in names for library in libraries):
        return "certain"
    clock = "TZ" in names and reach.packages & {"time", "datetime"}
    return _possible_if(libraries or programs or clock or _ANY_VARIABLE in reach.words)


def _is_library(package: str) -> bool:
    return package not in sys.stdlib_module_names and not loaded(package)


def _of_seed(package: str, reach: Reach) -> Bearing:
    if reach.words & {"Random", "SystemRandom", "default_rng", "RandomState", "random_state"}:
        own = {"Random", "SystemRandom", "default_rng", "RandomState", "Generator", "SeedSequence"}
        if not any(word.startswith("random.") and word[7:] not in own for word in reach.words):
            return None
    if package == "random":
        return "certain" if "random" in reach.packages else None
    if "numpy" in reach.packages and any("random" in word.split(".") for word in reach.words):
        return "certain"
    return _possible_if(reach.packages & {"sklearn", "scipy"} or "sample" in reach.words)


def _of_library(effect: Effect, rest: tuple[str, ...], reach: Reach) -> Bearing:
    package, last = effect.target[0], effect.target[-1]
    if effect.target[:2] == ("sys", "path"):  # The folder of each module that is imported by name is stored.
        if reach.words & {"sys.path", _ANY_MODULE}:
            return "certain"
        return _possible_if(reach.packages & {"pickle", "joblib"})
    if package == "tqdm":
        return _certain_if(any(word.startswith("progress_") for word in reach.words))
    if package == "warnings":
        return _possible_if(effect.key == "error" and any(map(_is_library, reach.packages)))
    if last.startswith("register") and effect.key:
        return _certain_if(effect.key in reach.words | reach.strings)
    named = rest[0] if package in ("sys", "builtins") and rest else last
    if not effect.is_call and len(rest) > 1 and rest[0][:1].isupper():  # A method that was added to a class.
        return _certain_if(named in reach.words)
    if package == "builtins" or package == "sys":
        return _certain_if(named in reach.words and not named.startswith("std"))
    if package not in reach.packages:
        return None
    if (
        _is_library(package)
        or package in ("decimal", "locale")
        or (not effect.is_call and named in reach.words)
    ):
        return "certain"
    return "possible"


def _possible_if(condition: object) -> Bearing:
    return "possible" if condition else None


def _certain_if(condition: object) -> Bearing:
    return "certain" if condition else None
