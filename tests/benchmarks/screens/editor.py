"""The editor on large graphs against a small one: `python -m tests.benchmarks.screens.editor`."""

import json
import shutil
import time
from pathlib import Path
from statistics import median
from tempfile import TemporaryDirectory

from tests.browser.helpers.labs import browser_page, jupyterlab
from tests.graphs import chain, graph, wait

SIZES = (10, 10, 300, 1000)  # The first only loads the code.

_KEY_TO_PAINT_MS = """async (input, text) => {
    const began = performance.now();
    input.value = text;
    input.dispatchEvent(new Event("input", { bubbles: true }));
    await new Promise((done) => requestAnimationFrame(() => setTimeout(done)));
    return performance.now() - began;
}"""


def measure(page, file, size):
    file.write_text(json.dumps(graph(*chain(*(wait(f"n{number}") for number in range(size - 2))))))
    began = time.perf_counter()
    page.evaluate("(path) => void jupyterapp.commands.execute('docmanager:open', { path })", file.name)
    (first := page.locator(".ax-lab:visible [data-node=n0]")).wait_for()
    opening_ms = (time.perf_counter() - began) * 1000
    first.click()
    name = page.locator(".ax-lab:visible input[aria-label=Name]")
    key_ms = median(name.evaluate(_KEY_TO_PAINT_MS, "x" * length) for length in range(1, 16))
    assert "x" * 15 in first.inner_text()
    page.evaluate("jupyterapp.shell.currentWidget.dispose()")
    return opening_ms, key_ms


def main():
    with (
        TemporaryDirectory() as root,
        TemporaryDirectory() as private,
        jupyterlab(Path(root), Path(private)) as server,
        browser_page(shutil.which("chromium"), width=1400, height=900) as page,
    ):
        page.goto(server.page("lab"))
        page.wait_for_function("window.jupyterapp")
        page.evaluate("jupyterapp.restored.then(() => {})")
        times = {size: measure(page, server.root / f"{n}.flow.json", size) for n, size in enumerate(SIZES)}
    least_opening_ms, least_key_ms = times[SIZES[0]]
    for size, (opening_ms, key_ms) in times.items():
        print(
            f"{size:>5} nodes: opens in {opening_ms:.0f} ms ({opening_ms / least_opening_ms:.1f}x), "
            f"a key is painted in {key_ms:.0f} ms ({key_ms / least_key_ms:.1f}x)"
        )


if __name__ == "__main__":
    main()
