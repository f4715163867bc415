"""The home's mail account, and the pages that edit notices and the heartbeat."""

import pytest

import axiom_nb
from axiom_nb.client import services_of
from axiom_nb.widgets.notices.pages import HeartbeatPage, NoticePage, NoticesPage
from axiom_nb.widgets.schedules import NotebookSchedules, SchedulesPage
from tests.schedule_screens import Screen, write


def test_a_plain_mail_address_is_sent_to_through_the_account_once_that_has_passed_its_test(
    ax, tmp_path, mail
):
    screen = Screen(view := NotebookSchedules(ax, write(tmp_path / "sales.ipynb", "n = 1")))
    draft = screen.draft() | {"report": True, "report_to": "ana+x@example.com; bo@example.com"}
    faults = screen.reply("save", draft=draft, address="cy@example.com")["refusal"]["fields"]
    assert set(faults) == {"report_to", "address"} and "needs an account" in faults["address"]

    account = {"sender": "me@example.com", "server": f"127.0.0.1:{mail.port}", "encryption": "insecure"}
    mail.unknown.add("me@example.com")
    with pytest.raises(axiom_nb.Conflict, match="was not saved"):
        view.mail_account_save(account, "")
    assert view.mail_account().settings is None
    mail.unknown.clear()
    view.mail_account_save(account, "")
    assert (
        "such as"
        in screen.reply("save", draft=draft, address="cy@example.com&to=x")["refusal"]["fields"]["address"]
    )
    screen.do("save", draft=draft, address="cy@example.com")
    assert screen.draft("sales")["report_to"] == "ana+x@example.com, bo@example.com"
    assert screen.rows()[0]["told"] == ["cy@example.com"]
    assert view.mail_account().users == ["the report of 'sales'", "the notice 'sales-failures'"]

    ax.fire("sales")
    ax.settle()
    ax.test_notice("sales-failures")
    assert [to[:2] for each in mail.envelopes for to in each] == ["me", "an", "bo", "cy"]
    screen.do("save", draft=screen.draft("sales"))
    assert services_of(ax).definitions.named("workflow", "sales").revision == 1


@pytest.mark.parametrize(
    ("settings", "field"),
    [
        ({"sender": "me"}, "sender"),
        ({"sender": "me@example.com"}, "server"),
        ({"sender": "me@example.com", "server": "https://example.com"}, "server"),
        ({"sender": "me@example.com", "server": "example.com:99999"}, "server"),
        ({"sender": "me@example.com", "server": "example.com", "user": "me"}, "password"),
    ],
)
def test_a_mail_account_that_cannot_work_is_refused_before_anything_is_sent(ax, monkeypatch, settings, field):
    monkeypatch.delattr("axiom_nb.actions.reports.texts.send_text")
    with pytest.raises(axiom_nb.InvalidAnswer) as refusal:
        SchedulesPage(ax).mail_account_save(settings, "")
    assert list(refusal.value.fields) == [field]


def test_a_notices_address_is_a_secret_that_an_edit_keeps_and_a_removal_deletes(ax, mail):
    form = {"name": "team", "on": ["failed"], "workflows": None, "minutes": "5"}
    (page := NoticePage(ax)).save(**form, address=mail.address(), revision=None)
    assert str(mail.port) not in str(services_of(ax).definitions.newest("notice", "team").content)
    with pytest.raises(axiom_nb.InvalidInput, match="number of minutes"):
        page.save(**form | {"minutes": "nan"}, address=mail.address("other@example.com"), revision=1)
    page.save(**form | {"on": ["late"]}, address="", revision=1)
    page.test()
    assert (page.state().notice.on, mail.envelopes) == (["late"], [["team@example.com"]])
    assert len(ax.secrets.names()) == 1
    page.remove(page.remove().questions)
    assert (NoticesPage(ax).state().notices, ax.secrets.names()) == ([], [])


def test_the_heartbeat_is_made_edited_and_removed_on_its_page(ax, service):
    (page := HeartbeatPage(ax)).save(service.url, "5", None)
    page.save("", "0.5", 1)
    assert (page.state().heartbeat.service, page.state().heartbeat.every_seconds) == ("127.0.0.1", 30)
    page.remove(page.remove().questions)
    assert (NoticesPage(ax).state().heartbeat, ax.secrets.names()) == (None, [])
