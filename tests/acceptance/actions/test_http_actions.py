import json
from urllib.parse import parse_qs, unquote, urlsplit

import pytest

import axiom_nb
from tests.acceptance.lone_actions import attempts, files_holding, run_action
from tests.jobs import eventually
from tests.scripted_servers import SILENCE, Service

AWKWARD = 'a/b?c=d&e#f "g" é ${secret:TOKEN} {{inputs.n}}'


@pytest.fixture
def service():
    with Service() as service:
        yield service


def test_inputs_are_encoded_for_where_they_go(ax, service):
    ax.define_action(
        {
            "name": "send",
            "executionMode": "http",
            "method": "put",
            "url": service.url + "/things/{{inputs.v}}?a={{inputs.v}}",
            "query": {"b": "{{inputs.v}}", "many": "{{inputs.list}}", "none": "{{inputs.none}}"},
            "headers": {"X-Note": "<{{inputs.v}}>"},
            "body": {"text": "say {{inputs.v}}", "n": "{{inputs.n}}", "deep": ["{{inputs.list}}"]},
        }
    )
    service.replies = [{"id": 7}]
    run = run_action(ax, "send", v=AWKWARD, n=3, list=[1, "x"], none=None)
    assert (run.context["status"], run.context["body"]) == (200, {"id": 7})
    [request] = service.requests
    url = urlsplit(request.path)
    assert request.method == "PUT" and list(map(unquote, url.path.split("/"))) == ["", "things", AWKWARD]
    assert parse_qs(url.query) == {"a": [AWKWARD], "b": [AWKWARD], "many": ["1", "x"]}
    assert request.headers["X-Note"].encode("latin-1").decode() == f"<{AWKWARD}>"
    assert json.loads(request.body) == {"text": f"say {AWKWARD}", "n": 3, "deep": [[1, "x"]]}


@pytest.mark.parametrize(
    ("kind", "body", "sent"),
    [
        ("application/x-www-form-urlencoded", {"v": "{{inputs.v}}"}, b"v=%22a%26%3Cb%3E"),
        ("application/xml", "<v>{{inputs.v}}</v>", b"<v>&quot;a&amp;&lt;b&gt;</v>"),
        ("application/json", "{{inputs.v}}", b'"\\"a&<b>"'),
        (None, "say {{inputs.v}}", b'say "a&<b>'),
        (None, "{{inputs.file}}", b"\x00\xff"),
    ],
)
def test_a_body_is_encoded_by_its_content_type(ax, service, tmp_path, kind, body, sent):
    (tmp_path / "data").write_bytes(b"\x00\xff")
    ax.http_action("send", service.url, body=body, headers=kind and {"Content-Type": kind})
    run_action(ax, "send", v='"a&<b>', file=axiom_nb.File(tmp_path / "data"))
    assert [(request.method, request.body) for request in service.requests] == [("POST", sent)]


@pytest.mark.parametrize(("value", "cause"), [("a\r\nX-Other: 1", "line break"), ("..", "lead elsewhere")])
def test_an_input_that_would_change_the_request_is_refused(ax, service, value, cause):
    ax.http_action("send", service.url + "/a/{{inputs.v}}/b", headers={"X-Note": "{{inputs.v}}"}, retry=3)
    assert cause in run_action(ax, "send", v=value).failure_reason
    assert not service.requests and len(attempts(ax)) == 1


def test_declared_outputs_are_taken_from_the_reply(ax, service):
    service.replies = [(201, {}, {"id": "12", "other": 1})]
    ax.http_action("get", service.url, outputs={"id": int, "status": int})
    assert run_action(ax, "get").steps[1].output == {"id": 12, "status": 201}


@pytest.mark.parametrize(("status", "tries"), [(408, 2), (429, 2), (500, 2), (503, 2), (404, 1), (302, 1)])
def test_only_408_429_and_5xx_are_retried_with_the_same_key(ax, service, status, tries):
    service.replies = [(status, {"Location": service.url + "/other"}, b"the reason")]
    ax.http_action("send", service.url, body={}, retry=2)
    reason = run_action(ax, "send").failure_reason
    assert f"answered {status}" in reason and "the reason" in reason
    assert len(service.requests) == tries
    assert len({request.headers["Idempotency-Key"].strip() for request in service.requests}) == 1


@pytest.mark.parametrize(
    "headers",
    [
        {"Retry-After": "120"},
        {"Retry-After": "Tue, 01 Jan 2030 00:02:00 GMT", "Date": "Tue, 01 Jan 2030 00:00:00 GMT"},
    ],
)
def test_retry_after_is_honoured(ax, clock, service, headers):
    service.replies = [(429, headers, b""), {}]
    ax.http_action("get", service.url, retry=axiom_nb.Retry(2, delay=5))
    run = run_action(ax, "get", wait=False)
    ax.settle(60)
    clock.advance(119)
    assert len(service.requests) == 1
    clock.advance(1)
    assert run.wait(60).status == "completed"


def test_a_service_that_is_down_malformed_or_too_long_is_a_clear_error(ax, service):
    ax.http_action("get", service.url)
    service.replies = [(200, {"Content-Type": "application/json"}, b'{"a":'), b"x" * 5_000_000]
    assert "JSON that is malformed" in run_action(ax, "get").failure_reason
    assert "value_bytes" in run_action(ax, "get").failure_reason
    service.__exit__()
    assert f"GET {service.url} got no answer" in run_action(ax, "get").failure_reason


def test_a_timeout_ends_the_request(ax, clock, service):
    service.replies = [SILENCE]
    ax.http_action("get", service.url, timeout=5)
    run = run_action(ax, "get", wait=False)
    eventually(lambda: service.requests and attempts(ax)[0]["started_at"])
    clock.jump(5)
    assert "timed out" in run.wait(60).failure_reason
    ax.settle(30)


def test_a_secret_reaches_the_service_and_is_in_no_file_under_the_home(ax, service):
    ax.secrets.set("TOKEN", "tok_5c1e77aa")
    service.replies = [(401, {}, b"tok_5c1e77aa has expired")]
    ax.http_action(
        "get",
        "${env:BASE}/${secret:TOKEN}",
        headers={"Authorization": "${env:KEY}"},
        environment={"BASE": service.url, "KEY": "Bearer ${secret:TOKEN}"},
    )
    assert "*** has expired" in run_action(ax, "get").failure_reason
    [request] = service.requests
    assert (request.path, request.headers["Authorization"]) == ("/tok_5c1e77aa", "Bearer tok_5c1e77aa")
    assert not files_holding(ax.home, "tok_5c1e77aa")


@pytest.mark.parametrize(
    ("options", "cause"),
    [
        ({"url": "ftp://127.0.0.1"}, "http://"),
        ({"method": "FETCH"}, "method"),
        ({"headers": {"a b": "1"}}, "header"),
        ({"body": '{"a": "{{inputs.a}}"}'}, "as an object"),
        ({"retries": 2}, "retry"),
    ],
)
def test_a_bad_request_is_refused_when_defined(ax, service, options, cause):
    with pytest.raises(axiom_nb.InvalidInput, match=cause):
        ax.http_action("bad", **{"url": service.url} | options)


def test_no_part_of_an_address_that_is_a_secret_is_logged(ax, service):
    ax.secrets.set("HOOK", f"{service.url}/hooks/k3y-of-the-hook?wait=true")
    ax.http_action("notify", "${secret:HOOK}", query={"thread": "7"}, body={})
    assert run_action(ax, "notify").status == "completed"
    assert [request.path for request in service.requests] == ["/hooks/k3y-of-the-hook?wait=true&thread=7"]
    assert not files_holding(ax.home, "k3y-of-the-hook")
    assert "POST *** answered 200" in attempts(ax)[0]["log"]
