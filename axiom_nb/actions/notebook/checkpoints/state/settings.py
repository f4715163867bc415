"""The options and random states that Python and the common libraries keep for the whole process.

Each is a function that reads it and one that writes it, and is saved only if its module has been imported.
"""

import functools
import logging
import sys
from collections.abc import Callable
from types import FunctionType
from typing import Any, NamedTuple

from axiom_nb.actions.notebook.checkpoints.origins import is_from_author, module_of
from axiom_nb.actions.notebook.checkpoints.pickling import private_apis

_FIELDS_OF_DIALECT = (
    "delimiter",
    "doublequote",
    "escapechar",
    "lineterminator",
    "quotechar",
    "quoting",
    "skipinitialspace",
    "strict",
)
_COLOUR_LETTERS = "bgrcmykw"


class Setting(NamedTuple):
    module: str
    # Both take the module.
    read: Callable[[Any], object]
    write: Callable[[Any, Any], object]


def _differing(wanted: dict[str, Any], now: dict[str, Any]) -> dict[str, Any]:
    """An option that a newer version of the library no longer has is left out."""
    return {name: value for name, value in wanted.items() if name in now and repr(now[name]) != repr(value)}


def _write_warnings(warnings: Any, filters: list[Any]) -> None:
    warnings.resetwarnings()
    warnings.filters.extend(filters)


def _read_umask(os: Any) -> int:
    os.umask(mask := os.umask(0o077))
    return int(mask)


def _write_collector(gc: Any, saved: Any) -> None:
    (gc.enable if saved[0] else gc.disable)()
    gc.set_threshold(*saved[1])


def _read_csv(csv: Any) -> object:
    names = csv.list_dialects()
    dialects = {
        name: {each: getattr(csv.get_dialect(name), each) for each in _FIELDS_OF_DIALECT} for name in names
    }
    return csv.field_size_limit(), dialects


def _write_csv(csv: Any, saved: Any) -> None:
    csv.field_size_limit(saved[0])
    for name, fields in saved[1].items():
        csv.register_dialect(name, **fields)


def _is_the_notebooks(handler: logging.Handler, logger: logging.Logger) -> bool:
    """A library adds handlers of its own classes to its own loggers, and does so again in a new kernel."""
    if logger is logging.root or is_from_author(handler) or module_of(handler).startswith("logging"):
        return True
    return module_of(handler).partition(".")[0] != logger.name.partition(".")[0]


def _loggers() -> list[logging.Logger]:
    found = [logging.root, *logging.root.manager.loggerDict.values()]
    # The kernel's own loggers write to its console.
    return [
        each
        for each in found
        if isinstance(each, logging.Logger) and each.name not in ("IPKernelApp", "tornado")
    ]


def _read_logging(_: Any) -> object:
    loggers = {}
    for each in _loggers():
        handlers = [handler for handler in each.handlers if _is_the_notebooks(handler, each)]
        loggers[each.name] = (
            type(each),
            each.level,
            each.propagate,
            each.disabled,
            handlers,
            list(each.filters),
        )
    levels = {level: logging.getLevelName(level) for level in logging.getLevelNamesMapping().values()}
    is_capturing = module_of(sys.modules["warnings"].showwarning) == "logging"
    makers = logging.getLoggerClass(), logging.getLogRecordFactory()
    return loggers, logging.root.manager.disable, levels, is_capturing, *makers


def _write_logging(_: Any, saved: Any) -> None:
    loggers, disabled_up_to, levels, is_capturing, logger_class, record_factory = saved
    logging.setLoggerClass(logger_class)
    logging.setLogRecordFactory(record_factory)
    for level, name in levels.items():
        logging.addLevelName(level, name)
    for name, (kind, level, propagates, is_disabled, handlers, filters) in loggers.items():
        logger = logging.getLogger(name)
        logger.__class__ = kind
        logger.setLevel(level)
        logger.propagate, logger.disabled, logger.filters = propagates, is_disabled, filters
        logger.handlers = [
            *(each for each in logger.handlers if not _is_the_notebooks(each, logger)),
            *handlers,
        ]
    logging.disable(disabled_up_to)
    logging.captureWarnings(is_capturing)


def _write_numpy(numpy: Any, saved: Any) -> None:
    printing, errors, on_error = saved
    numpy.set_printoptions(**printing)
    numpy.seterr(**errors)
    numpy.seterrcall(on_error)


def _write_numpy_random(random: Any, state: dict[str, Any]) -> None:
    if type(random.get_bit_generator()).__name__ != state["bit_generator"]:
        random.set_bit_generator(getattr(random, state["bit_generator"])())
    random.set_state(state)


def _write_pandas(pandas: Any, options: dict[str, Any]) -> None:
    for name, value in _differing(options, private_apis.pandas_options()).items():
        pandas.set_option(name, value)


def _pandas_classes(pandas: Any) -> list[type]:
    kinds = ("DataFrameGroupBy", "SeriesGroupBy", "Rolling", "Expanding")
    return [
        pandas.DataFrame,
        pandas.Series,
        pandas.Index,
        *(getattr(pandas.api.typing, kind) for kind in kinds),
    ]


def _read_pandas_additions(pandas: Any) -> object:
    """What `tqdm.pandas()` and `register_dataframe_accessor` add to pandas' classes."""

    def is_added(kind: type, name: str, value: object) -> bool:
        if type(value).__name__.endswith("Accessor") and module_of(value).startswith("pandas"):
            return not module_of(getattr(kind, name)).startswith("pandas")
        return isinstance(value, FunctionType) and module_of(value).startswith("tqdm")

    return [
        (kind, name, value)
        for kind in _pandas_classes(pandas)
        for name, value in list(vars(kind).items())
        if is_added(kind, name, value)
    ]


def _write_pandas_additions(_: Any, added: list[tuple[type, str, object]]) -> None:
    for kind, name, value in added:
        setattr(kind, name, value)


def _read_matplotlib(matplotlib: Any) -> object:
    # Asking `rcParams` itself for the backend would choose one.
    options = dict(dict.items(matplotlib.rcParams))
    backend = options.pop("backend")
    colours = matplotlib.colors.get_named_colors_mapping()  # seaborn changes the ones with one letter.
    return (
        backend if isinstance(backend, str) else None,
        options,
        {each: colours[each] for each in _COLOUR_LETTERS},
    )


def _write_matplotlib(matplotlib: Any, saved: Any) -> None:
    backend, options, colours = saved
    if backend and backend != dict.get(matplotlib.rcParams, "backend"):
        matplotlib.use(backend)
    matplotlib.rcParams.update(_differing(options, dict(dict.items(matplotlib.rcParams))))
    for letter, colour in colours.items():
        matplotlib.colors.get_named_colors_mapping()[letter] = colour


def _write_figures(pyplot: Any, figures: list[tuple[int, Any]]) -> None:
    if pyplot.get_fignums():
        pyplot.close("all")
    for number, figure in figures:
        pyplot.figure(number, FigureClass=functools.partial(lambda existing, **_: existing, figure))


def _write_torch_options(torch: Any, saved: Any) -> None:
    torch.set_default_dtype(saved[0])
    torch.set_grad_enabled(saved[1])
    if saved[2] != torch.get_num_threads():
        torch.set_num_threads(saved[2])


def _read_torch(torch: Any) -> object:
    on_devices = torch.cuda.get_rng_state_all() if torch.cuda.is_initialized() else None
    return torch.get_rng_state(), torch.initial_seed(), on_devices


def _write_torch(torch: Any, saved: Any) -> None:
    torch.manual_seed(saved[1])  # For the devices that have not been used yet.
    torch.set_rng_state(saved[0])
    if saved[2]:
        torch.cuda.set_rng_state_all(saved[2])


# By what a message calls each. They are restored in this order: writing one may warn, or draw a number.
SETTINGS = {
    "the recursion limit": Setting(
        "sys", lambda m: m.getrecursionlimit(), lambda m, n: m.setrecursionlimit(n)
    ),
    "the limit on digits": Setting(
        "sys", lambda m: m.get_int_max_str_digits(), lambda m, n: m.set_int_max_str_digits(n)
    ),
    "the umask": Setting("os", _read_umask, lambda m, mask: m.umask(mask)),
    "the time zone": Setting("time", lambda m: m.tzname, lambda m, names: m.tzname == names or m.tzset()),
    "the locale": Setting(
        "locale", lambda m: m.setlocale(m.LC_ALL), lambda m, name: m.setlocale(m.LC_ALL, name)
    ),
    "the sockets' timeout": Setting(
        "socket", lambda m: m.getdefaulttimeout(), lambda m, s: m.setdefaulttimeout(s)
    ),
    "the decimal context": Setting(
        "decimal", lambda m: m.getcontext(), lambda m, context: m.setcontext(context)
    ),
    "the garbage collector": Setting("gc", lambda m: (m.isenabled(), m.get_threshold()), _write_collector),
    "the csv module": Setting("csv", _read_csv, _write_csv),
    "logging": Setting("logging", _read_logging, _write_logging),
    "NumPy's options": Setting(
        "numpy", lambda m: (m.get_printoptions(), m.geterr(), m.geterrcall()), _write_numpy
    ),
    "pandas' options": Setting("pandas", lambda _: private_apis.pandas_options(), _write_pandas),
    "pandas' accessors": Setting("pandas", _read_pandas_additions, _write_pandas_additions),
    "Polars' options": Setting("polars", lambda m: m.Config.save(), lambda m, text: m.Config.load(text)),
    "scikit-learn's options": Setting(
        "sklearn", lambda m: m.get_config(), lambda m, c: m.set_config(**_differing(c, m.get_config()))
    ),
    "Matplotlib's options": Setting("matplotlib", _read_matplotlib, _write_matplotlib),
    "PyTorch's options": Setting(
        "torch",
        lambda m: (m.get_default_dtype(), m.is_grad_enabled(), m.get_num_threads()),
        _write_torch_options,
    ),
    "pyplot's open figures": Setting(
        "matplotlib.pyplot", lambda _: private_apis.open_figures(), _write_figures
    ),
    "Python's random numbers": Setting("random", lambda m: m.getstate(), lambda m, state: m.setstate(state)),
    "NumPy's random numbers": Setting(
        "numpy.random", lambda m: m.get_state(legacy=False), _write_numpy_random
    ),
    "PyTorch's random numbers": Setting("torch", _read_torch, _write_torch),
    "the warnings filters": Setting("warnings", lambda m: list(m.filters), _write_warnings),
}
