"""The servers that the peers need, on loopback, with their defaults for durability."""

import os
import shutil
import signal
import socket
import subprocess
import sys
from contextlib import contextmanager
from glob import glob
from pathlib import Path
from tempfile import TemporaryDirectory

from tests.jobs import eventually

QUIET = {"stdout": subprocess.DEVNULL, "stderr": subprocess.DEVNULL}


def program(name, package):
    path = os.pathsep.join([os.environ["PATH"], *glob("/usr/lib/postgresql/*/bin")])
    return shutil.which(name, path=path) or sys.exit(f"Put {name} on PATH. It is in conda-forge's {package}.")


def free_port():
    with socket.create_server(("127.0.0.1", 0)) as probe:
        return probe.getsockname()[1]


@contextmanager
def running(command, is_ready, **options):
    with subprocess.Popen(command, **QUIET, **options) as server:
        try:
            eventually(lambda: subprocess.call(is_ready, **QUIET) == 0)
            yield
        finally:
            server.send_signal(signal.SIGINT)


@contextmanager
def postgres():
    initdb, server, is_ready = (program(name, "postgresql") for name in ("initdb", "postgres", "pg_isready"))
    with TemporaryDirectory() as folder:
        # It refuses to run as root.
        options = {"cwd": folder, "user": "nobody" if os.geteuid() == 0 else None}
        shutil.chown(folder, options["user"] or os.geteuid())
        subprocess.run([initdb, "-D", "data", "-U", "bench", "-A", "trust"], check=True, **QUIET, **options)
        address = ["-h", "127.0.0.1", "-p", port := str(free_port())]
        with running([server, "-D", "data", "-k", folder, *address], [is_ready, *address], **options):
            yield f"postgresql://bench@127.0.0.1:{port}"


@contextmanager
def temporal():
    cli, port = program("temporal", "temporalio-cli"), str(free_port())
    with TemporaryDirectory() as folder:
        command = [cli, "server", "start-dev", "--headless", "--ip", "127.0.0.1", "--port", port]
        is_ready = [cli, "workflow", "list", "--address", address := f"127.0.0.1:{port}"]
        with running([*command, "--db-filename", f"{folder}/temporal.db"], is_ready):
            yield address


@contextmanager
def prefect(postgres_url, database):
    """Gives the options with which `apart` runs a side in Prefect's environment, against this server."""
    python, port = Path(sys.prefix) / "prefect" / "bin" / "python", free_port()
    subprocess.run(
        [program("psql", "postgresql"), f"{postgres_url}/postgres", "-qc", f"CREATE DATABASE {database}"]
    )
    with TemporaryDirectory() as folder:
        environment = os.environ | {
            "PREFECT_HOME": folder,
            "PREFECT_API_URL": (url := f"http://127.0.0.1:{port}/api"),
            "PREFECT_SERVER_DATABASE_CONNECTION_URL": f"{postgres_url.replace('://', '+asyncpg://')}/{database}",
            "PREFECT_LOGGING_LEVEL": "ERROR",
            "PREFECT_LOGGING_TO_API_ENABLED": "false",
            "PREFECT_SERVER_ANALYTICS_ENABLED": "false",
            "DO_NOT_TRACK": "1",
        }
        command = [
            python,
            "-m",
            "prefect",
            "server",
            "start",
            "--no-ui",
            "--host=127.0.0.1",
            f"--port={port}",
        ]
        with running(command, ["curl", "-sf", f"{url}/health"], env=environment):
            yield {"python": python, "env": environment}
