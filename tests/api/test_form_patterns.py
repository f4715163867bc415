"""A form's patterns are checked by whoever answers, in bounded time, however the answer comes."""

import json
import re
import threading
from contextlib import closing
from typing import Annotated

import pytest
from pydantic import BaseModel, Field

from axiom_nb import InvalidAnswer
from axiom_nb.model.people import schemas
from tests.acceptance.graph_runs import rows
from tests.serving import ok, refused
from tests.work_service import TENANT, WorkService, result

WORDS, HOPELESS = r"^(\w+\s?)*$", "a" * 200 + "!"


class Form(BaseModel):
    words: str = Field("ok", pattern=WORDS)
    name: str = Field("Zoë", pattern=r"^\p{L}+$")
    code: str = Field("a", pattern=re.compile(r"^(?!0)(a|aa)+$"))
    counts: dict[Annotated[str, Field(pattern=WORDS)], int] = {}


def ask(ax, **options):
    @ax.workflow
    def flow(ctx):
        return {"answer": ctx.ask("Fill in", form=Form, **options).name}

    run = ax.start(flow, subject="case")
    ax.settle(60)
    return run, ax.inbox()[0]


@pytest.mark.parametrize(
    ("answer", "cause"),
    [
        ({"words": HOPELESS}, "does not match"),
        ({"name": "R2"}, "does not match"),
        ({"code": "0a"}, "does not match"),
        ({"code": HOPELESS}, "could not be matched to its pattern"),
        ({"counts": {HOPELESS: 1, "two words": "many"}}, "two words: must be a whole number"),
    ],
)
def test_an_answer_that_misses_a_pattern_is_refused_by_field(ax, monkeypatch, answer, cause):
    monkeypatch.setattr(schemas, "_PATTERN_S", 0.1)
    run, task = ask(ax)
    with pytest.raises(InvalidAnswer) as refusal:
        task.complete(answer)
    assert cause in refusal.value.fields[next(iter(answer))]
    task.complete({"name": "Åsa", "words": "two words", "code": "aaa"})
    assert run.wait(60).context["answer"] == "Åsa"


def test_the_engine_goes_on_while_an_answer_is_checked(ax, monkeypatch):
    checking, emitted, faults = threading.Event(), threading.Event(), schemas.schema_faults

    def slowly(*args):
        checking.set()
        assert emitted.wait(60)
        return faults(*args)

    monkeypatch.setattr(schemas, "schema_faults", slowly)
    run, task = ask(ax)
    threading.Thread(target=task.complete).start()
    assert checking.wait(60)
    ax.emit("meanwhile")
    emitted.set()
    assert run.wait(60).status == "completed"


def test_an_answer_over_http_is_checked_too(ax, owner):
    run, task = ask(ax)
    path = f"/inbox/{task.id}/complete"
    assert set(refused(owner.post(path, json={"answers": {"words": HOPELESS}}), 422)["fields"]) == {"words"}
    ok(owner.post(path, json={"answers": {"name": "Åsa"}}))
    assert run.wait(60).context["answer"] == "Åsa"


def test_a_work_services_result_is_checked_too(ax, server, tmp_path, monkeypatch):
    monkeypatch.setenv("no_proxy", "*")
    with closing(WorkService(tmp_path)) as service:
        ax.work_service(service.url, tenant=TENANT)
        run, _ = ask(ax, delivery="cloudevents")
        to = server.url, ax.tokens.make("work-service").secret
        for answer in ({"words": HOPELESS}, {"name": "Åsa"}):
            service.send(to, result(service.items[0], "completed", resolution=json.dumps(answer)))
    [(refusal,)] = rows(ax, "select detail from ledger where outcome = 'failed'")
    assert "does not match" in refusal
    assert run.wait(60).context["answer"] == "Åsa"
