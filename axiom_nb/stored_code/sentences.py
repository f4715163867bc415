"""The messages that say why stored source cannot run in another process, or may give another result there.

They are part of the source, so other words would make a new revision of an unchanged definition.
"""

COMPUTED = (
    "{function} uses {names}, computed or changed while the code ran, and such values are never stored."
    " Make them in a function marked @ax.setup, or inside {function}."
)
MAGIC = "{function} uses a magic, a ! command or {names}, which only IPython has. Write it in plain Python."
UNBOUND = "{function} uses {names}, not defined yet."
SOURCELESS = "The source of {names} cannot be found. Define it with def, in a cell, a script or a module."
STALE = "A default argument of {names} has been given another value since. Run the definition again."
CLASH = "{function} uses different variables that share the name {names}. Rename one of them."
OUTDATED = (
    "{function} uses {names}, changed since it was defined or made from something that has."
    " Run its definition or import again, and make any other change in a function marked @ax.setup."
)
OLD_SETUP = "The setup {names} ran before something that it uses was changed. Run its cell again."
LOST = (
    "{function} depends on a change made with {names}, and such changes are never stored."
    " Make them in a function marked @ax.setup, or inside {function}."
)
DOUBT = (
    "{function} may depend on a change made with {names}. That is not stored, so its result may differ in"
    " another process. Make such changes in a function marked @ax.setup, or inside {function}."
)
SHARED = (
    "{function} reads {names}, which another action changes too. In any other process each has its own."
    " Make it in a function marked @ax.setup."
)
BEHIND = (
    "{function} uses the module {names}, which still holds code from before another module was reloaded."
    " Reload it too, or restart."
)
