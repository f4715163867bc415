"""Finding things in the extension's panels."""

import re

from tests.browser.conftest import Notebook
from tests.browser.helpers.looks import expect_accessible, screenshots


def shown(page):
    return page.locator("#jp-main-dock-panel .ax-lab:visible")


def click(panel, name, role="button"):
    panel.get_by_role(role, name=re.compile(f"^{re.escape(name)}( ?[0-9]+)?$")).click()


def field(panel, label):
    return panel.get_by_label(label, exact=True).locator("visible=true")


def card(panel, name):
    return panel.get_by_role("group", name=name, exact=True)


def dashboard(page, tab=None):
    Notebook(page).command("axiom-nb:open-dashboard")
    if tab:
        click(shown(page), tab, "tab")
    return shown(page)


def look(panel, name):
    expect_accessible(panel)
    screenshots(panel, name, narrow=760)


def schedule_from_toolbar(page, path):
    no_kernel = {"shouldStart": False, "canStart": False}
    Notebook(page).command(
        "docmanager:open", path=f"{path.parent.name}/{path.name}", kernelPreference=no_kernel
    )
    page.locator(".jp-NotebookPanel-toolbar").get_by_text("Schedule", exact=True).click()
    return shown(page)
