"""The committed description of the API, and requests that are made up from it."""

import json
import os
import subprocess
import sys
from pathlib import Path

import axiom_nb
from tests.graphs import chain, graph, receive, task
from tests.serving import ok, served

COMMITTED = Path(__file__).parents[2] / "docs" / "reference" / "openapi.json"
EXAMPLES = os.environ.get("AXIOM_TEST_EXAMPLES", "3")
SEED = os.environ.get("AXIOM_TEST_SEED", "1")
CHECKS = "not_a_server_error,status_code_conformance,content_type_conformance,response_schema_conformance"


def test_the_committed_document_is_the_one_that_is_served(owner):
    advice = "Run: python -m axiom_nb.api > docs/reference/openapi.json"
    assert ok(owner.get("/openapi.json")) == json.loads(COMMITTED.read_text()), advice


def test_schemathesis_finds_no_server_error_and_no_response_that_the_document_lacks(tmp_path, caplog):
    with axiom_nb.open(tmp_path / "home", execute=False) as ax, served(ax) as server:
        form = [{"name": "amount", "type": "number", "required": True}]
        ax.define(graph(*chain(task("ask", outputs=form), receive("paid"))))
        ax.schedule("yearly", "0 0 1 1 *", workflow="flow", enabled=False)
        ax.emit("placed", id="first")
        runs = [ax.start("flow", subject=f"order-{n}") for n in range(9)]
        # Without these, nearly every request to a path with an id would get no further than a 404.
        known = {
            "workflows": ["flow"],
            "runs": [run.id for run in runs[:4]],
            "inbox": [each.id for each in ax.inbox()[4:]],
            "subjects": ["order-0"],
            "events": ["first"],
        }
        (tmp_path / "schemathesis.toml").write_text(configuration(known))
        command = [sys.executable, "-m", "schemathesis.cli", "run", str(COMMITTED), "--url", server.url]
        command += ["--header", f"Authorization: Bearer {ax.tokens.make('owner').secret}", "--checks", CHECKS]
        command += ["--seed", SEED, "--max-examples", EXAMPLES, "--generation-database", "none"]
        command += ["--phases", "examples,coverage,fuzzing" if int(EXAMPLES) > 5 else "fuzzing"]
        # One never ends, and the other would take away what most of the rest need.
        command += ["--exclude-operation-id-regex", "stream_changes|remove_workflow|pause_workflow"]
        done = subprocess.run([*command, "--no-color"], cwd=tmp_path, capture_output=True, text=True)
    print(done.stdout, done.stderr)
    assert done.returncode == 0
    assert [record for record in caplog.records if record.exc_info] == []


def configuration(known):
    return "\n".join(
        f"[dictionaries.{kind}]\nvalues = {json.dumps(ids)}\n"
        f'[[operations]]\ninclude-path-regex = "^/api/v1/{kind}/.id"\n'
        f'parameters = {{ "path.id" = {{ dictionary = "{kind}", probability = 0.8 }} }}\n'
        for kind, ids in known.items()
    )
