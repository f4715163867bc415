"""The demo, from a wheel that is installed outside the checkout."""

import ast
import json
import os
import re
import shutil
import smtplib
import subprocess
import sys
from pathlib import Path
from urllib.parse import parse_qs, urlsplit

import nbformat
import pytest

from axiom_nb.demo import lay_out
from axiom_nb.demo.mailbox import Mailbox
from tests.jobs import eventually

ROOT = Path(__file__).parents[3]


@pytest.fixture(scope="module")
def installed(tmp_path_factory):
    """An environment in which the wheel's copy of the package is found first, and Node is not found."""
    folder = tmp_path_factory.mktemp("wheel")
    build = [sys.executable, "-m", "build", "--wheel", "--no-isolation", "--outdir", folder, ROOT]
    subprocess.run(build, check=True, capture_output=True)
    shutil.unpack_archive(next(folder.glob("*.whl")), folder / "site", "zip")
    environment = {**os.environ, "PYTHONPATH": str(folder / "site"), "PATH": str(Path(sys.executable).parent)}
    return environment | {"JUPYTER_RUNTIME_DIR": str(folder / "runtime")}


def demo(installed, folder, *words):
    command = [sys.executable, "-m", "axiom_nb.cli", "demo", *words]
    return subprocess.Popen(command, cwd=folder, env=installed, stdout=subprocess.PIPE, text=True)


def outcome(process):
    rows = json.loads(process.communicate()[0])
    assert process.returncode == 0
    return [(row["file"], row["status"], row["profiled"]) for row in rows]


def test_the_headless_demo_mails_a_resumed_notebook_and_takes_a_files_correction(installed, tmp_path, capfd):
    assert outcome(demo(installed, tmp_path, "--headless", "--json")) == [
        ("orders-monday.csv", "completed", 1),
        ("orders-tuesday.csv", "completed", 2),
    ]
    told = " ".join(capfd.readouterr().err.split())
    assert "Cell 4, line 1" in told and "on this machine: Sales, EU" in told
    assert list(tmp_path.iterdir()) == []


def test_the_demo_checks_a_users_folder_and_changes_nothing_in_it(installed, tmp_path):
    files = {"good.csv": "id;total\n1;2,5\n2;3,5\n", "twice.CSV": "id,total\n1,2\n1,2\n", "notes.txt": "Hi"}
    files["cut.csv"] = "id,total\n1,2\n2,3\n3"
    for name, text in files.items():
        (tmp_path / name).write_text(text)
    assert outcome(demo(installed, tmp_path, ".", "--headless", "--json")) == [
        ("cut.csv", "waiting", 1),
        ("good.csv", "completed", 1),
        ("twice.CSV", "waiting", 1),
    ]
    assert {file.name: file.read_text() for file in tmp_path.iterdir()} == files


def test_the_demo_serves_the_tour_in_jupyterlab(installed, tmp_path):
    import httpx

    with demo(installed, tmp_path, "--no-browser") as lab:
        try:
            about = Path(installed["JUPYTER_RUNTIME_DIR"], f"jpserver-{lab.pid}.json")
            eventually(lambda: about.exists() and about.read_text().endswith("}"))
            server = json.loads(about.read_text())
            with httpx.Client(transport=httpx.HTTPTransport(retries=8), timeout=60) as client:
                url = f"{server['url']}api/contents/tour.ipynb"
                assert client.get(url).status_code == 403
                assert client.get(url, params={"token": server["token"]}).json()["type"] == "notebook"
                landing = client.get(server["url"], params={"token": server["token"]})
                assert landing.headers["location"].startswith("/lab/tree/tour.ipynb")
        finally:
            lab.terminate()


def test_the_tour_is_given_a_folder_with_any_name_each_time_it_is_laid_out(tmp_path):
    for name in ("first", "it's \"Zoë's\" \\1 📁"):
        tour = nbformat.read(lay_out(tmp_path, tmp_path / name), 4)
        [line] = re.findall(r"(?m)^folder = (.*)", "\n".join(cell.source for cell in tour.cells))
        assert ast.literal_eval(line) == str(tmp_path / name)


def test_the_demos_mail_server_takes_mail_only_from_its_own_address_and_shows_it_as_text(tmp_path):
    with Mailbox(tmp_path) as mailbox:
        address = urlsplit(mailbox.address)
        with smtplib.SMTP(address.hostname, address.port) as client:
            with pytest.raises(smtplib.SMTPSenderRefused):
                client.sendmail("other@example.com", "team@example.com", "Subject: No\n\nNo")
            message = "Subject: <i>Hi</i>\nTo: team@example.com\n\n.\n<i>There</i>"
            client.sendmail(parse_qs(address.query)["from"][0], "team@example.com", message)
    assert [each.get_content().split() for each in mailbox.messages()] == [[".", "<i>There</i>"]]
    assert "<i>" not in mailbox._repr_html_()
