import os

import pytest

import axiom_nb
from tests.acceptance.lone_actions import run_action
from tests.jobs import eventually


def used(ax, ref):
    ax.script_action("write", "mkdir -p a/b; printf 12345 > a/b/file; chmod 500 a/b")
    run_action(ax, "write", subject=ref)
    return ax.subject(ref).workspace


def keep_for(ax, days):
    (ax.home / "settings.toml").write_text(f"[workspaces]\nidle_days = {days}\n")


def test_disk_usage_counts_each_file_once_and_follows_no_link(ax, tmp_path):
    (tmp_path / "big").write_bytes(bytes(10_000))
    workspace = used(ax, "s")
    (workspace / "link").symlink_to(tmp_path)
    (workspace / "again").hardlink_to(workspace / "a/b/file")
    assert ax.subject("s").disk_bytes == 5
    ax.action(lambda: 1, name="nothing")
    run_action(ax, "nothing", subject="t")
    assert ax.subject("t").disk_bytes == 0 and list(workspace.parent.iterdir()) == [workspace]


def test_only_idle_workspaces_are_removed_and_links_are_never_followed(ax, clock, tmp_path):
    (outside := tmp_path / "outside").mkdir(mode=0o755)
    (outside / "precious").touch()
    idle, waiting, rerun, edited, linked = (
        used(ax, ref) for ref in ("idle", "waiting", "rerun", "edited", "linked")
    )
    (idle / "folder").symlink_to(outside)
    (idle / "file").symlink_to(outside / "precious")
    linked.rename(tmp_path / "moved")
    linked.symlink_to(outside)
    ax.start(ax.workflow(lambda ctx: ctx.wait_for_event("never"), name="waits"), subject="waiting")
    clock.advance("P20D")
    ax.action(lambda: 1, name="nothing")
    run_action(ax, "nothing", subject="rerun")
    os.utime(edited / "a/b/file", (clock.now().timestamp(),) * 2)
    keep_for(ax, 30)
    clock.advance("P11D")
    eventually(lambda: set(idle.parent.iterdir()) == {waiting, rerun, edited})
    assert (outside / "precious").exists() and outside.stat().st_mode & 0o777 == 0o755
    assert not list(ax.subject("idle").workspace.iterdir())
    clock.advance("P20D")
    eventually(lambda: not rerun.exists() and not edited.exists())
    assert (waiting / "a/b/file").read_text() == "12345"


def test_nothing_is_removed_without_the_setting_or_by_a_process_that_does_not_execute(home, clock):
    with axiom_nb.open(home, clock=clock) as ax:
        workspace = used(ax, "s")
        clock.advance("P100D")
    keep_for(ax, 1)
    with axiom_nb.open(home, clock=clock, execute=False) as ax:
        clock.advance("P1D")
        assert ax.subject("s").disk_bytes == 5
    with axiom_nb.open(home, clock=clock):
        eventually(lambda: not workspace.exists())


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("[workspaces]\nidle_days = 0", "above zero"),
        ("[workspaces]\nidle_day = 3", "Did you mean 'idle_days'"),
        ("[workspace]", r"\[workspaces\]"),
        ("[engines.coder]\nmodel = ['a']", "has a command"),
        ("[agent]\nprice = 3", "million tokens"),
    ],
)
def test_a_bad_setting_is_refused_when_the_home_opens(home, text, cause):
    home.mkdir()
    (home / "settings.toml").write_text(text)
    with pytest.raises(axiom_nb.HomeError, match=cause):
        axiom_nb.open(home)
