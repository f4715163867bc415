"""Wrong addresses get a clear error, and what is secret in an address is shown nowhere."""

import json
import logging
import ssl

import pytest
from aiosmtpd.smtp import AuthResult

from axiom_nb import AxiomWarning, Conflict, InvalidInput
from axiom_nb.platform.certificates import ssl_context
from tests.certificates import self_signed
from tests.mail import MailServer
from tests.operations.trouble import define_load, finished, listed, titles
from tests.scripted_servers import Service

SECRET = "T0PS3CRET"


def everything_stored(ax):
    views = [ax.sql(f"FROM {name}").fetchall() for (name,) in ax.sql("SHOW TABLES")]
    return str(views).encode() + b"".join(path.read_bytes() for path in ax.home.rglob("*") if path.is_file())


@pytest.mark.parametrize("written_out", [True, False])
def test_a_secret_in_a_url_is_in_no_view_file_log_or_message(ax, clock, mail, service, caplog, written_out):
    caplog.set_level(logging.DEBUG)
    part = SECRET if written_out else "${secret:PART}"
    if not written_out:
        ax.secrets.set("PART", SECRET)
    with Service() as gone:
        pass
    service.replies = [(404, {}, {})]
    ax.notify("team", mail.address())
    ax.notify("refuses", f"{service.url.replace('http', 'json')}/hooks/{part}?token={part}")
    ax.notify("gone", f"{gone.url.replace('http://', f'json://user:{part}@')}/hooks/{part}")
    ax.heartbeat(f"{service.url}/ping/{part}")
    define_load(ax)
    finished(ax, "load")
    with pytest.raises(Conflict, match=r"was not sent.*refused") as refusal:
        ax.test_notice("gone")
    assert {request.path.partition("?")[0] for request in service.requests} == {
        f"/hooks/{SECRET}",
        f"/ping/{SECRET}",
    }
    problems = {problem.name: problem.message for problem in ax.problems()}
    assert "404" in problems["refuses"] and "refused" in problems["gone"] and "404" in problems["heartbeat"]
    assert SECRET not in f"{problems} {refusal.value} {caplog.text} {mail.messages[0]} {ax.definitions()}"
    assert SECRET.encode() not in everything_stored(ax)


def test_an_address_that_is_written_out_is_a_secret_for_as_long_as_a_definition_uses_it(ax, mail, tmp_path):
    assert [ax.notify("team", mail.address()).revision for _ in range(2)] == [1, 1]
    [first] = ax.secrets.names()
    ax.notify("other", mail.address())
    assert ax.notify("team", mail.address("boss@example.com")).revision == 2
    ax.remove("other")
    [second] = ax.secrets.names()
    assert first != second

    (file := tmp_path / "told.json").write_text(json.dumps({"name": "new", "address": mail.address()}))
    assert [each.change for each in ax.apply(file, dry_run=True)] == ["created"]
    ax.test_notice("team")
    assert (ax.secrets.names(), mail.envelopes) == ([second], [["boss@example.com"]])
    ax.remove("team")
    assert ax.secrets.names() == []


def test_a_password_that_is_a_secret_may_hold_any_character(ax):
    logins = []

    def log_in(server, session, envelope, mechanism, given):
        logins.append(given.password.decode())
        return AuthResult(success=True)

    (mail := MailServer(authenticator=log_in, auth_require_tls=False)).start()
    try:
        ax.secrets.set("PASSWORD", password := "p@ss/w#rd? a,b&c")
        ax.notify("team", mail.address().replace("://", "://ana:${secret:PASSWORD}@"))
        ax.test_notice("team")
    finally:
        mail.stop()
    assert (logins, len(mail.messages)) == ([password], 1)


def test_a_wrong_address_is_explained_and_never_quoted(ax):
    for address, cause in [
        (f"nonsense://user:{SECRET}@host", "not one that Apprise knows"),
        (f"https://127.0.0.1/hooks/{SECRET}", "begin it with jsons://"),
        (f"slack://{SECRET}", "form that slack:// takes"),
        (f"mailto://127.0.0.1?pass={SECRET}", "lacks something that mail needs"),
        ("ana@example.com", "must also name the server"),
        (SECRET, r"write it as \$\{secret:NAME\}"),
        ([SECRET], "one piece of text"),
    ]:
        with pytest.raises(InvalidInput, match=cause) as refusal:
            ax.notify("team", address)
        assert SECRET not in str(refusal.value)
    assert ax.secrets.names() == []


def test_mistakes_in_the_settings_of_a_notice_are_named(ax, mail):
    for settings, cause in [
        ({"on": ["failure"]}, "'failed'"),
        ({"on": []}, "at least one"),
        ({"workflows": []}, "no workflow at all"),
        ({"summary_after": "5 minutes"}, "not a duration"),
    ]:
        with pytest.raises(InvalidInput, match=cause):
            ax.notify("team", mail.address(), **settings)
    define_load(ax)
    with pytest.warns(AxiomWarning, match="Did you mean 'load'"):
        ax.notify("team", mail.address(), workflows="laod")


def test_a_message_waits_for_the_secret_of_its_address(ax, clock, mail):
    with pytest.warns(AxiomWarning, match=r"until ax.secrets.set\('LATER'"):
        ax.notify("team", "${secret:LATER}")
    define_load(ax)
    finished(ax, "load").dismiss()
    assert listed(ax) == [("unsent-notice", "team", 1)] and "'LATER'" in ax.problems()[0].message
    ax.secrets.set("LATER", mail.address())
    clock.advance("PT1M")
    assert (titles(mail), listed(ax)) == (["The workflow 'load' failed"], [])


def test_a_server_is_trusted_only_once_the_system_knows_its_authority(ax, clock, tmp_path, monkeypatch):
    certificate, key = self_signed(tmp_path)
    context = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
    context.load_cert_chain(certificate, key)
    for variable in ("REQUESTS_CA_BUNDLE", "CURL_CA_BUNDLE"):
        monkeypatch.delenv(variable, raising=False)
    monkeypatch.setattr("axiom_nb.platform.certificates.ssl_context", ssl_context.__wrapped__)
    with Service(context) as service:
        ax.notify("chat", service.url.replace("http", "json"))
        ax.heartbeat(service.url)
        define_load(ax)
        finished(ax, "load").dismiss()
        assert ["CERTIFICATE_VERIFY_FAILED" in problem.message for problem in ax.problems()] == [True, True]
        monkeypatch.setenv("SSL_CERT_FILE", str(certificate))
        clock.advance("PT1M")
        assert (sorted(request.method for request in service.requests), listed(ax)) == (["GET", "POST"], [])
