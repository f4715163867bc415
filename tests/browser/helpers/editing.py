"""Short ways to work the screens that edit definitions, in JupyterLab."""

import re

MARKUP = "<img src=x onerror=window.injected=1>"


def command(page, name, **arguments):
    page.evaluate("async ([n, a]) => { await jupyterapp.commands.execute(n, a) }", [name, arguments])


def shown(page):
    return page.locator("#jp-main-dock-panel .ax-lab:visible")


def click(panel, name, role="button"):
    panel.get_by_role(role, name=re.compile(f"^{re.escape(name)}( ?[0-9]+)?$")).click()


def field(panel, label):
    return panel.get_by_label(label, exact=True).locator("visible=true")


def node(panel, id):
    return panel.locator(f'[data-node="{id}"]:visible')


def add(panel, label):
    click(panel.get_by_role("toolbar", name="Add a node"), label)


def publish(panel):
    panel.locator("[data-tone=primary]", has_text="Publish").click()


def question(panel):
    return panel.locator(".ax-question:visible")


def open_page(page, tab, *links):
    command(page, "axiom-nb:open-dashboard")
    click(panel := shown(page), tab, "tab")
    for link in links:
        click(panel, link)
    return panel


def open_workflow(page, name):
    return open_page(page, "Workflows", name)


def open_file(page, file):
    command(page, "docmanager:open", path=f"{file.parent.name}/{file.name}")
    return shown(page)
