"""Editing and saving a flow file in Firefox."""

import json

from tests.browser.conftest import own_workspace
from tests.graphs import chain, graph, wait
from tests.widgets import eventually


def test_a_flow_file_is_edited_and_saved_with_all_its_digits(firefox, lab_server):
    workflow = graph(*chain(wait("pause")), extra={"big": 2**63 - 1, "ratio": 2.0})
    (file := lab_server.root / "firefox.flow.json").write_text(before := json.dumps(workflow, indent=4))
    firefox.goto(lab_server.page(f"{own_workspace()}/tree/{file.name}"))
    firefox.click("[data-node=pause]")
    firefox.click("input[aria-label=Duration]")
    firefox.press("Control+a")
    firefox.type("5 min")
    firefox.find("[data-node=pause]", "5 minutes")
    firefox.press("Control+s")
    assert eventually(lambda: file.read_text() == before.replace("PT0S", "PT5M") + "\n"), file.read_text()
