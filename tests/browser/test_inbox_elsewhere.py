"""The inbox page behind a real nginx, and in Firefox."""

import json
import re
import socket
import subprocess
from datetime import UTC, date, datetime, timedelta
from pathlib import Path

import pytest
from cryptography import x509
from cryptography.hazmat.primitives import hashes, serialization
from cryptography.hazmat.primitives.asymmetric import ec
from playwright.sync_api import expect

from axiom_nb import File
from tests.browser.conftest import program
from tests.browser.helpers.approvers import PHONE, button, start
from tests.browser.helpers.labs import PATIENCE_S
from tests.graphs import task
from tests.jobs import eventually

MANUAL = Path(__file__).parents[2] / "docs" / "inbox-page.md"
NGINX = """daemon off; master_process off; pid nginx.pid;
events {{}}
http {{
    access_log access.log;
    client_body_temp_path temp; proxy_temp_path temp; fastcgi_temp_path temp;
    uwsgi_temp_path temp; scgi_temp_path temp;
    server {{
        listen 127.0.0.1:{port} ssl;
        ssl_certificate tls.pem; ssl_certificate_key tls.pem;
        {location}
    }}
}}"""


def self_signed():
    """A key and its certificate, in PEM."""
    key, name = ec.generate_private_key(ec.SECP256R1()), x509.Name.from_rfc4514_string("CN=127.0.0.1")
    now, day = datetime.now(UTC), timedelta(days=1)
    certificate = x509.CertificateBuilder(name, name, key.public_key(), 1, now - day, now + day)
    pem, plain = serialization.Encoding.PEM, serialization.NoEncryption()
    private = key.private_bytes(pem, serialization.PrivateFormat.PKCS8, plain)
    return private + certificate.sign(key, hashes.SHA256()).public_bytes(pem)


@pytest.fixture
def proxy(server, tmp_path):
    """The address of nginx, set up as the manual says."""
    location = re.search(r"```nginx\n(.*?)```", MANUAL.read_text(), re.S)[1]
    with socket.create_server(("127.0.0.1", 0)) as free:
        port = free.getsockname()[1]
    (tmp_path / "tls.pem").write_bytes(self_signed())
    location = re.sub(r"http://127\.0\.0\.1:\d+", server.url, location)
    (tmp_path / "nginx.conf").write_text(NGINX.format(port=port, location=location))
    with subprocess.Popen([program("nginx"), "-p", tmp_path, "-c", "nginx.conf", "-e", "stderr"]) as nginx:
        try:
            # It writes this file once it listens.
            eventually((tmp_path / "nginx.pid").exists)
            yield f"https://127.0.0.1:{port}/approvals"
        finally:
            nginx.terminate()


def test_the_page_works_behind_nginx_with_tls_and_a_path_prefix(ax, visit, proxy, tmp_path):
    page = visit("dana", device=PHONE | {"ignore_https_errors": True}, url=proxy)
    expect(page.locator("main")).to_contain_text("Nothing is waiting")
    (path := tmp_path / "terms & fees.txt").write_text("Pay 10")
    run = start(ax, task("ask", inputs={"terms": "context.terms"}), terms=File(path))
    # The task arrives by the stream of changes, which the proxy must not hold back.
    button(page, "Open").tap()
    expect(page.get_by_label(path.name)).to_have_text("Pay 10")
    with page.expect_download() as download:
        button(page, "Download").tap()
    assert download.value.path().read_text() == "Pay 10"

    here = f"{proxy}/inbox#task={ax.inbox()[0].id}"
    for address in (proxy, f"{proxy}/inbox/"):
        page.goto(address)
        expect(page).to_have_url(here)
    button(page, "Complete").tap()
    expect(page.get_by_role("status")).to_contain_text("Answered by you.")
    assert run.status == "completed"
    token = json.loads(page.evaluate("sessionStorage['axiom-nb:token of /approvals/inbox']"))
    log = (tmp_path / "access.log").read_text()
    assert token not in log and all(" /approvals" in line for line in log.splitlines())


def test_a_task_is_found_reloaded_and_answered_by_keyboard_in_firefox(ax, server, firefox):
    @ax.workflow
    def flow(ctx):
        answer = ctx.ask("Plan it", form={"note": str, "counts": list[int], "day": date})
        return answer | {"day": str(answer["day"])}

    first, second = (ax.start(flow, subject=f"order/{n}") for n in (1, 2))
    ax.settle()
    firefox.goto(ax.tokens.make("person", "dana").link(server.url))
    firefox.click("[role=option]", "order/2")
    firefox.wait_for("document.activeElement.matches('article') && location.hash.includes('task=')")
    firefox.press("Tab")
    firefox.type("Back door")
    firefox.reload()
    firefox.find("article", "order/2")
    firefox.click("article input")
    for key in ("Tab", "Enter"):
        firefox.press(key)
    firefox.wait_for("document.activeElement.matches('.ax-item input')")
    firefox.type("7")
    for _ in range(3):
        firefox.press("Tab")
    # The same date whether the day or the month comes first.
    firefox.type("03032026")
    firefox.press("Enter")
    firefox.find("[role=status]", "Answered by you.")
    context = second.wait(PATIENCE_S).context
    assert [context[key] for key in ("note", "counts", "day")] == ["Back door", [7], "2026-03-03"]
    assert first.status == "waiting"
