"""The views in a real JupyterLab, over a small home and a large one: `make bench ONLY=views`."""

import os
import shutil
import sys
import time
from pathlib import Path
from statistics import median, quantiles
from tempfile import TemporaryDirectory

import axiom_nb
from tests.browser.conftest import Notebook, empty_notebook
from tests.browser.helpers.labs import browser_page, jupyterlab
from tests.graphs import chain, default, edge, graph, task

# Runs in the home, and nodes in the graph.
SMALL, LARGE = (100, 12), (100_000, 300)
ROUNDS = 15
# The most milliseconds for the large home.
TARGETS = {"Open Runs, first time": 1000, "Open Runs": 1000, "Show a new run": 250, "Show a step": 250}

# Notes the time of the first frame that has the element.
_AWAIT = """([selector, text]) => {
    window.seen = new Promise((resolve) => {
        const observer = new MutationObserver(() => {
            if (![...document.querySelectorAll(selector)].some((e) => e.textContent.includes(text))) return;
            observer.disconnect();
            requestAnimationFrame(() => setTimeout(() => resolve(Date.now())));
        });
        const changes = { subtree: true, childList: true, attributes: true, characterData: true };
        observer.observe(document.body, changes);
    });
}"""
_PAN = """async () => {
    const pane = document.querySelector(".react-flow__pane"), { x, y } = pane.getBoundingClientRect();
    const mouse = (type, by) => pane.dispatchEvent(
        new MouseEvent(type, { bubbles: true, view: window, clientX: x + 5 + by, clientY: y + 300 - by }));
    mouse("mousedown", 0);
    const began = performance.now();
    for (let frame = 1; frame <= 60; frame++) {
        mouse("mousemove", 3 * frame);
        await new Promise(requestAnimationFrame);
    }
    mouse("mouseup", 180);
    return (performance.now() - began) / 60;
}"""


def ladder(nodes):
    """Tasks in a row, every third of which could be passed by."""
    names = [f"t{n}" for n in range(nodes - 2)]
    parts = [*map(task, names), f"start {names[0]}", f"{names[-1]} end"]
    for n, name in enumerate(names[:-1]):
        if n % 3 == 0 and n + 2 < len(names):
            parts += [edge(name, names[n + 2], "false"), default(name, names[n + 1])]
        else:
            parts.append(f"{name} {names[n + 1]}")
    return graph(*parts) | {"id": "ladder", "name": "ladder"}


def fill(home, runs, nodes):
    with axiom_nb.open(home) as ax:
        ax.define(graph(*chain()))
        ax.define(ladder(nodes))
        ax.subscribe("orders", on="placed", start="flow")
        ax.emit_many([{"type": "placed", "ref": f"order/{n}", "payload": {"n": n}} for n in range(runs)])
        ax.settle()
        assert len(ax.runs()) == runs


def measure(notebook, home, runs, nodes):
    """Lists of milliseconds, each from a call or a click to the frame that shows its effect."""
    page, times = notebook.page, {}

    def timed(what, act, *args, until, text="", **keywords):
        page.evaluate(_AWAIT, [until, text])
        began = time.time()
        result = act(*args, **keywords)
        times.setdefault(what, []).append(page.evaluate("window.seen") - 1000 * began)
        return result

    def click(selector):
        page.evaluate("(selector) => document.querySelector(selector).click()", selector)

    # The kernel hosts the home, and this process changes it from outside.
    notebook.run(f"import axiom_nb; ax = axiom_nb.open({str(home)!r})")
    for what in ["Open Runs, first time", *["Open Runs"] * ROUNDS]:
        notebook.clear()
        timed(what, notebook.run, "ax.dashboard()", until=".ax td", text=f"order/{runs - 1}")
    with axiom_nb.open(home, execute=False) as ax:
        for n in range(ROUNDS):
            time.sleep(0.3)
            timed("Show a new run", ax.emit, "placed", ref=f"new/{n}", until=".ax td", text=f"new/{n}")
        run = ax.start("ladder", subject="climb")
        for _ in range(5):
            notebook.clear()
            timed("Open the graph", notebook.run, f"ax.run({run.id!r})", until="[data-node=t0]")
        assert page.locator("[data-node]").count() == nodes
        for n in range(SMALL[1] - 3):
            [open_task] = ax.inbox()
            time.sleep(0.3)
            timed("Show a step", open_task.complete, {}, until=f"[data-node=t{n + 1}][data-status=waiting]")
            time.sleep(0.3)
            timed("Select a node", click, f"[data-node=t{n}]", until=".ax-step h4", text=f"t{n}")
        times["A frame of panning"] = [page.evaluate(_PAN) for _ in range(3)]
    notebook.clear()
    return times


def main():
    chromium, figures = os.environ.get("AXIOM_TEST_CHROMIUM") or shutil.which("chromium"), []
    for size in (SMALL, LARGE):
        with TemporaryDirectory() as root, TemporaryDirectory() as private:
            fill(home := Path(root, "home"), *size)
            path = empty_notebook(Path(root))
            with (
                jupyterlab(Path(root), Path(private)) as lab,
                browser_page(chromium, width=1280, height=1000) as page,
            ):
                figures.append(measure(Notebook.at(page, lab.page(path)), home, *size))
    print(f"{'Median ms':24}{'100 runs,':>12}{'100,000 runs,':>16}{'':>8}{'90th':>8}")
    print(f"{'':24}{'12 nodes':>12}{'300 nodes':>16}{'ratio':>8}{'centile':>8}{'target':>8}")
    small, large = figures
    for what, times in large.items():
        first, second = median(small[what]), median(times)
        slow = quantiles(times, n=10, method="inclusive")[-1] if len(times) > 1 else second
        target = TARGETS.get(what, "")
        print(f"{what:24}{first:>12.0f}{second:>16.0f}{second / first:>8.1f}{slow:>8.0f}{target:>8}")
    print(f"Load average: {os.getloadavg()[0]:.1f} on {os.cpu_count()} cores")
    return any(median(large[what]) > most for what, most in TARGETS.items())


if __name__ == "__main__":
    sys.exit(main())
