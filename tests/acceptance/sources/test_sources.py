"""What holds for every source, seen through the notebooks that ship in the package."""

import hmac
import json
import subprocess
import sys
from datetime import timedelta

import pytest

import axiom_nb
from axiom_nb import InvalidInput
from notebooks.stand_ins.github import GitHub, user
from notebooks.stand_ins.server import Reply
from tests.jira import Jira
from tests.polls import TOKEN, Source


def events(ax, columns="type, ref"):
    return ax.sql(f"select {columns} from events order by n").fetchall()


def source(ax, name):
    [row] = ax.sql("from sources where name = ?", [name]).records()
    return row


def test_a_folder_source_starts_from_now_and_goes_on_after_a_restart(home, clock, tmp_path):
    (incoming := tmp_path / "incoming").mkdir()
    (incoming / "old.csv").write_text("1")
    with axiom_nb.open(home, clock=clock, execute=False) as ax:
        ax.source("folder", name="drops", path=incoming, quiet=0, every="PT5M")
        assert [(d.kind, d.name) for d in ax.definitions()][-1] == ("source", "drops")
    (incoming / "new.csv").write_text("22")
    with axiom_nb.open(home, clock=clock) as ax:
        clock.advance(1)
        ax.settle(170)
        assert events(ax, "source, type, ref") == [("drops", "file.arrived", "new.csv")]
        [(payload,)] = events(ax, "payload")
        assert json.loads(payload).items() >= {"path": str(incoming / "new.csv"), "size": 2}.items()
        row = source(ax, "drops")
        assert (row["type"], row["enabled"], row["last_error"]) == ("folder", True, None)
        assert row["last_success_at"] is not None


def status(home, *options):
    command = [sys.executable, "-m", "axiom_nb.cli", "status", "--home", home, *options]
    return subprocess.run(command, capture_output=True, text=True, check=True).stdout


def test_a_github_source_starts_from_now_shows_its_error_and_waits_out_a_limit(home, clock):
    with GitHub(now=clock.now) as github, axiom_nb.open(home, clock=clock) as ax:
        github.open_issue("Before the source")
        clock.jump(1)
        github.open_issue("During the limit")
        github.once("/issues", Reply({"message": f"A secondary rate limit, for {TOKEN}."}, 403))
        ax.secrets.set("GITHUB_TOKEN", TOKEN)
        ax.source("github", repositories=["acme/shop"], secret="GITHUB_TOKEN", base_url=github.url, every=10)
        ax.settle(170)
        [failed] = ax.sources()
        assert (failed.name, failed.failing, failed.last_success_at) == ("github", True, None)
        assert failed.last_error.startswith("GitHub's rate limit is reached, for 60 s")
        assert failed.next_poll_at == clock.now() + timedelta(minutes=1)
        assert (
            "Source github (github): failing, last success never\n"
            f"  Last error 2026-01-05 00:00:01Z: {failed.last_error}"
        ) in status(home)

        github.requests.clear()
        clock.advance(59)
        assert github.requests == []
        clock.advance(1)
        ax.settle(170)
        assert events(ax) == [("issue.created", f"{github.site}/issues/2")]
        [shown] = json.loads(status(home, "--json"))["sources"]
        assert (shown["failing"], shown["last_error"]) == (False, failed.last_error)
        assert ax.sources()[0].last_success_at == clock.now()
    assert [path for path in home.rglob("*") if path.is_file() and TOKEN.encode() in path.read_bytes()] == []


def test_a_jira_source_says_that_its_secret_is_missing_and_then_catches_up(ax, clock):
    with Jira(cloud=True, now=clock.now) as jira:
        with pytest.warns(axiom_nb.AxiomWarning, match="fails until ax.secrets.set"):
            ax.source("jira", projects=["OPS"], secret="JIRA", user=jira.user, base_url=jira.url, every="P1D")
        ax.settle(170)
        assert "There is no secret 'JIRA'" in source(ax, "jira")["last_error"]
        jira.create("Meanwhile")
        clock.jump("PT5H")
        ax.secrets.set("JIRA", TOKEN)

        def fire_during_the_poll(reply):
            jira.create("Too late for this poll")
            ax.fire("jira")
            return reply

        jira.once("/search", fire_during_the_poll)
        ax.fire("jira")
        ax.settle(170)
    assert events(ax) == [("issue.created", f"https://jira.example/browse/OPS-{n}") for n in (1, 2)]


def test_a_repository_that_is_added_later_starts_from_then(ax, clock):
    with GitHub(now=clock.now) as github:
        quiet = {"id": 1, "full_name": "acme/quiet", "html_url": "https://github.example/acme/quiet"}
        github.routes += [
            ("GET /repos/acme/quiet", lambda _: quiet),
            ("GET /repos/acme/quiet/.*", lambda _: []),
        ]
        settings = {"base_url": github.url, "since": None}
        Source(ax, "github", repositories=["acme/quiet"], **settings).poll()
        github.open_issue("Before it was added")
        clock.jump("PT1M")
        Source(ax, "github", repositories=["acme/quiet", "acme/shop"], **settings)
        github.open_issue("After")
        clock.jump("PT3H")
        ax.fire("watched")
        ax.settle(170)
    assert events(ax) == [("issue.created", f"{github.site}/issues/2")]


def test_what_arrives_by_webhook_and_by_poll_is_stored_once(ax, clock):
    with GitHub(now=clock.now) as github:
        ax.secrets.set("HOOK", "hook secret")
        polled = Source(ax, "github", repositories="acme/shop", base_url=github.url, webhook_secret="HOOK")
        issue = github.issues[github.open_issue("Both ways")]
        github.label(1, "bug")
        common = {"repository": {"id": 42, "full_name": "acme/shop"}, "issue": issue, "sender": user("dev")}
        for name, more in [
            ("issues", {"action": "opened"}),
            ("issues", {"action": "labeled", "label": {"name": "bug"}}),
            ("issue_comment", {"action": "created", "comment": github.comment(1, "Text")}),
        ]:
            body = json.dumps(common | more).encode()
            signature = f"sha256={hmac.new(b'hook secret', body, 'sha256').hexdigest()}"
            ax._services.sources.receive_github_webhook(
                "watched", {"X-GitHub-Event": name, "X-Hub-Signature-256": signature}, body
            )
        github.open_issue("Its webhook was lost")
        assert len(polled.events()) == 3
        assert [event["ref"] for event in polled.poll()] == [f"{github.site}/issues/2"]


def test_settings_that_cannot_work_are_refused_by_name(ax):
    with GitHub() as server:
        github = {"repositories": ["acme/shop"], "base_url": server.url, "every": None}
        for type, settings, message in [
            ("gitlab", {}, "must be one of 'github', 'jira', 'folder', 'query'"),
            ("github", github | {"repository": "a/b"}, "Did you mean 'repositories'"),
            ("github", github | {"repositories": ["acme/.."]}, "written like 'owner/name'"),
            ("github", github | {"secret": "ghp_abcdef"}, "secret is a secret's name"),
            ("github", github | {"every": 0.1}, "a second at least"),
            ("github", github | {"watch": ["stars"]}, "Each of watch must be one of"),
            ("github", github | {"base_url": server.url.replace("//", "//me:word@")}, "no password"),
            ("jira", {"projects": ["OPS"], "base_url": server.url}, "needs secret="),
            ("jira", {"projects": ['A" OR 1'], "base_url": server.url, "secret": "T"}, "written like 'OPS'"),
            ("folder", {}, "needs path="),
        ]:
            with pytest.raises(InvalidInput, match=message):
                ax.source(type, **settings)
        assert (ax.sources(), server.requests) == ([], [])


def test_a_poll_under_way_counts_for_nothing_once_its_source_starts_afresh(ax, tmp_path):
    for name in ("wrong", "right"):
        (folder := tmp_path / name).mkdir()
        (folder / f"{name}.csv").write_text("old")
    for name in ("wrong", "right"):
        ax.source("folder", path=tmp_path / name, quiet=0)
    ax.settle(170)
    assert events(ax) == []
    assert source(ax, "folder")["last_error"] is None and ax.sources()[0].last_success_at
