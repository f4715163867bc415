"""Runs the named benchmarks, or all of them, each in a process of its own."""

import subprocess
import sys
from pathlib import Path

folder = Path(__file__).parent
modules = {
    file.stem: ".".join(file.relative_to(folder.parents[1]).with_suffix("").parts)
    for file in sorted(folder.rglob("*.py"))
    if file.parent.name != "sides" and file.stem != "__main__" and "def main(" in file.read_text()
}
known = list(modules)
if unknown := set(sys.argv[1:]) - set(known):
    sys.exit(f"There is no benchmark {unknown.pop()!r}. There are: {', '.join(known)}.")
failed = []
known.remove("real_model")  # It needs a model's server, and is run by itself.
known.remove("soak")  # It takes an hour.
for name in sys.argv[1:] or known:
    print(f"\n== {name}", flush=True)
    if subprocess.call([sys.executable, "-m", modules[name]]):
        failed.append(name)
sys.exit(f"\nFailed, or missed a target: {', '.join(failed)}" if failed else 0)
