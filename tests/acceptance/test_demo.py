"""The demo, from a wheel that is installed outside the checkout."""

import json
import os
import shutil
import subprocess
import sys
from pathlib import Path

import pytest

from tests.jobs import eventually

ROOT = Path(__file__).parents[2]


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


def test_the_headless_demo_asks_about_a_suspect_file_and_takes_its_correction(installed, tmp_path):
    assert outcome(demo(installed, tmp_path, "--headless", "--json")) == [
        ("orders-monday.csv", "completed", 1),
        ("orders-tuesday.csv", "completed", 2),
    ]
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
