import pytest

import axiom_nb
from axiom_nb import InvalidInput, NotFound
from axiom_nb.client import services_of


def test_a_token_outlasts_a_restart_and_its_secret_is_nowhere_in_the_home(home):
    with axiom_nb.open(home) as ax:
        token = ax.tokens.make("person", "dana", groups="finance")
        ax.tokens.revoke(ax.tokens.make("emitter"))
    assert not [f for f in home.rglob("*") if f.is_file() and token.secret.encode() in f.read_bytes()]
    with axiom_nb.open(home) as ax:
        [listed] = ax.tokens.list()
        assert (listed.id, listed.role, listed.name, listed.groups) == (
            token.id,
            "person",
            "dana",
            ["finance"],
        )
        assert services_of(ax).tokens.find(token.secret) == listed
    assert token.secret not in repr(token) + repr(listed)


def test_revoking_a_name_revokes_all_of_that_persons_tokens(ax):
    for name in ("dana", "dana", "lee"):
        ax.tokens.make("person", name)
    assert len(ax.tokens.revoke("dana")) == 2
    assert [token.name for token in ax.tokens.list()] == ["lee"]
    with pytest.raises(NotFound, match="Did you mean 'lee'"):
        ax.tokens.revoke("leee")


def test_expired_tokens_stop_working_and_do_not_pile_up(ax, clock):
    token = ax.tokens.make("person", "dana", expires_in="P1D")
    clock.advance("PT23H")
    assert services_of(ax).tokens.find(token.secret)
    clock.advance("PT1H")
    assert not services_of(ax).tokens.find(token.secret) and not ax.tokens.list()
    ax.tokens.make("owner")
    assert ax.sql("select role from axiom.tokens").fetchall() == [("owner",)]


def test_a_token_that_makes_no_sense_is_refused(ax):
    for call, cause in [
        (lambda: ax.tokens.make("admin"), "must be one of"),
        (lambda: ax.tokens.make("person"), "needs that person's name"),
        (lambda: ax.tokens.make("emitter", groups="finance"), "Only a person's"),
        (lambda: ax.tokens.make("owner", expires_in="P0D"), "longer than zero"),
    ]:
        with pytest.raises(InvalidInput, match=cause):
            call()
    assert not ax.tokens.list()


def test_a_link_has_its_secret_in_the_fragment(ax):
    token = ax.tokens.make("person", "dana")
    assert token.link("https://example.com/nb/") == f"https://example.com/nb/inbox#token={token.secret}"
    with pytest.raises(InvalidInput, match="not a server's address"):
        token.link("example.com")
    with pytest.raises(InvalidInput, match="does not open the inbox page"):
        ax.tokens.make("emitter").link("https://example.com")
