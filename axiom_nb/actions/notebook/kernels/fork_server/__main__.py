import importlib
import os
import sys
import types

if not getattr(sys.flags, "safe_path", False):
    del sys.path[0]
# Under a name of its own, since the package around it may not be importable here.
package = sys.modules["_axiom_fork_server"] = types.ModuleType("_axiom_fork_server")
package.__path__ = [os.path.dirname(os.path.abspath(__file__))]
importlib.import_module("_axiom_fork_server.server").main(*sys.argv[1:])
