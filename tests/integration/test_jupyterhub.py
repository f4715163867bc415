"""Two users of a JupyterHub. Its administrator has allowed activity reports for `ada`, and not for `ben`."""

import httpx
import pytest
from playwright.sync_api import expect

import axiom_nb
from tests.browser.conftest import program
from tests.browser.helpers.labs import new_page
from tests.graphs import chain, graph, task
from tests.integration.hub import PROXY, jupyterhub
from tests.jobs import eventually


@pytest.fixture(scope="module")
def hub(tmp_path_factory):
    program(str(PROXY))
    settings = {"ada": {"AxiomNB": {"report_activity": True}}, "ben": {}}
    with jupyterhub(tmp_path_factory.mktemp("hub"), settings) as hub:
        yield hub


@pytest.fixture(scope="module")
def panels(browser, hub):
    """Each user's dashboard, over a home whose schedule is due, with Keep running on."""
    panels = {}
    for user in ("ada", "ben"):
        with axiom_nb.open(hub.root_of(user) / ".axiom", execute=False) as ax:
            ax.define(graph(*chain(task("ask")), id=f"report-of-{user}", name=f"report-of-{user}"))
            ax.schedule("nightly", "0 3 * * *", workflow=f"report-of-{user}")
            ax.fire("nightly")
        hub.log_in(page := new_page(browser, width=1200, height=800), user)
        page.evaluate("async () => { await jupyterapp.commands.execute('axiom-nb:open-dashboard') }")
        panels[user] = page.locator("#jp-main-dock-panel .ax-lab:visible")
        panels[user].get_by_label("Keep running").check()
    return panels


def test_each_user_s_dashboard_shows_their_own_home_and_keeps_it_running(hub, panels):
    for user, other in (("ada", "ben"), ("ben", "ada")):
        assert panels[user].page.url.startswith(f"{hub.url}user/{user}/lab")
        expect(panels[user]).to_contain_text(f"report-of-{user}")
        expect(panels[user]).not_to_contain_text(f"report-of-{other}")


def test_one_user_is_kept_out_of_the_other_s_home(hub, panels):
    token = hub.api("POST", "users/ben/tokens").json()["token"]

    def create(server, path):
        url, headers = f"{hub.url}user/{server}/axiom-nb/commands/create", {"Authorization": f"token {token}"}
        return httpx.post(url, params={"path": path}, headers=headers, timeout=60)

    assert create("ben", "").json()["refusal"] is None
    assert create("ada", "").status_code == 403
    assert "not in the folder that Jupyter serves" in create("ben", "../ada").json()["refusal"]["message"]
    opens = """(user) => new Promise((resolve) => {
        const socket = new WebSocket(`ws://${location.host}/jupyter/user/${user}/axiom-nb/panels/dashboard`);
        socket.onmessage = () => { resolve(true); socket.close() };
        socket.onerror = () => resolve(false);
    })"""
    assert [panels["ben"].page.evaluate(opens, user) for user in ("ben", "ada")] == [True, False]


def test_the_culler_spares_a_kept_server_where_that_is_allowed_and_elsewhere_the_switch_warns(hub, panels):
    expect(panels["ben"].get_by_text("may be stopped")).to_be_visible()
    expect(panels["ada"].get_by_text("may be stopped")).to_be_hidden()
    # Ada leaves first, so her server would be culled first.
    panels["ada"].page.close()
    panels["ben"].page.close()
    with hub.culling(idle_s=8):
        eventually(lambda: hub.server_of("ben") is None)
    assert hub.server_of("ada")["ready"]
