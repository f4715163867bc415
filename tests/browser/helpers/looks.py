"""How a screen looks: in both themes, wide and narrow, and to axe-core's checks of accessibility."""

import os
from contextlib import contextmanager
from pathlib import Path

import pytest

from tests.browser.helpers.labs import EXTENSIONS

_AXE = EXTENSIONS / "widgets" / "node_modules" / "axe-core" / "axe.min.js"
# A report's frame holds a user's own page, and runs no script.
_VIOLATIONS = """async (element) => {
    const runOnly = ["wcag2a", "wcag2aa", "wcag21a", "wcag21aa"];
    const options = { runOnly, iframes: false, preload: false, resultTypes: ["violations"] };
    const { violations } = await axe.run(element, options);
    const described = (node) => `${node.html.slice(0, 200)}\\n${node.failureSummary}`;
    return violations.flatMap(({ id, nodes }) => nodes.slice(0, 4).map((at) => `${id}: ${described(at)}`));
}"""
# What JupyterLab does to switch its theme, without the splash screen and the saving of settings.
_DARKEN_LAB = """() => new Promise((onload) => {
    const { themesUrl, baseUrl } = JSON.parse(document.getElementById("jupyter-config-data").textContent);
    const href = `${baseUrl}${themesUrl.replace(/^\\//, "")}/@jupyterlab/theme-dark-extension/index.css`;
    const sheet = document.createElement("link");
    document.body.append(Object.assign(sheet, { id: "dark", rel: "stylesheet", href, onload }));
    Object.assign(document.body.dataset, { jpThemeLight: false, jpThemeName: "JupyterLab Dark" });
}).then(() => {})"""
_LIGHTEN_LAB = """() => {
    document.getElementById("dark").remove();
    Object.assign(document.body.dataset, { jpThemeLight: true, jpThemeName: "JupyterLab Light" });
}"""


@contextmanager
def dark_theme(page):
    """For JupyterLab and for the inbox page."""
    in_lab = page.evaluate("'jupyterapp' in window")
    page.evaluate(_DARKEN_LAB) if in_lab else page.emulate_media(color_scheme="dark")
    try:
        yield
    finally:
        page.evaluate(_LIGHTEN_LAB) if in_lab else page.emulate_media(color_scheme="light")


def expect_accessible(screen):
    """Checks the one element that the locator finds against WCAG 2.1 AA, in both themes."""
    if not screen.page.evaluate("'axe' in window"):
        if not _AXE.exists():
            missing = pytest.fail if os.environ.get("CI") else pytest.skip
            missing("axe-core is missing. Run `npm ci` in extensions/widgets.")
        screen.page.evaluate(f"() => {{ {_AXE.read_text()} }}")
    found = screen.evaluate(_VIOLATIONS)
    with dark_theme(screen.page):
        found += [f"(dark) {each}" for each in screen.evaluate(_VIOLATIONS) if each not in found]
    assert not found, "\n\n".join(found)


def screenshots(screen, name, narrow=420):
    """For a person to look at: the element in both themes, at the page's width and at a narrow one.

    Does nothing unless AXIOM_TEST_SCREENSHOTS names a folder.
    """
    if not (folder := os.environ.get("AXIOM_TEST_SCREENSHOTS")):
        return
    page, size = screen.page, screen.page.viewport_size
    for width in dict.fromkeys([narrow, size["width"]]):
        page.set_viewport_size(size | {"width": width})
        screen.screenshot(path=Path(folder, f"{name}-{width}-light.png"))
        with dark_theme(page):
            screen.screenshot(path=Path(folder, f"{name}-{width}-dark.png"))
