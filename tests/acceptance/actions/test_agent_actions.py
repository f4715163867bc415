import json
import sys
import threading

import pytest

import axiom_nb
from tests.acceptance.lone_actions import attempts, files_holding, run_action
from tests.jobs import eventually
from tests.scripted_servers import SILENCE, Service, calls, says

# Each scripted reply then costs half a cent.
PRICE = {"input": 4, "output": 10}
# Keeps OpenAI's client from asking again within the attempt.
ONCE = {"x-should-retry": "false"}


@pytest.fixture
def model(home, monkeypatch):
    """The home's default model."""
    for name in ("OPENAI_BASE_URL", "OPENAI_API_KEY"):
        monkeypatch.delenv(name, raising=False)
    with Service() as service:
        home.mkdir(exist_ok=True)
        (home / "settings.toml").write_text(f'[agent]\nmodel = "tiny:1b"\nbase_url = "{service.url}/v1"\n')
        yield service


def asked(model, n=-1):
    return json.loads(model.requests[n].body)


def tools_offered(model):
    return {tool["function"]["name"]: tool["function"] for tool in asked(model, 0)["tools"]}


def usage(ax):
    columns = "subject, sum(requests), sum(input_tokens), sum(output_tokens), round(sum(cost_usd), 6)"
    return ax.sql(f"select {columns} from usage group by subject order by subject").fetchall()


def test_axioms_triage_action_waits_for_its_toolset_then_calls_a_python_tool(ax, model, data):
    model.replies = [
        calls("read_issue", ref="issue/7"),
        calls("final_result", severity="high", needsInfo=True),
    ]
    ax.define_action(data / "flow/config/action-type.triage-issue.json")
    run = run_action(ax, "triage-issue", wait=False, subject="issue/7", ref="issue/7", repository="a/b")
    ax.settle(60)
    assert run.status == "blocked" and "toolset 'triage-tools'" in run.blocked_reason

    @ax.action
    def read_issue(ref: str) -> dict:
        """Gives an issue's text."""
        print("reading")
        return {"body": f"{ref} crashes", "subject": axiom_nb.current_step().subject}

    ax.define_action({"name": "triage-tools", "tools": ["read_issue"]})
    run.wait(60)
    assert (run.context["severity"], run.context["needsInfo"]) == ("high", True)
    first, *_, told = asked(model)["messages"]
    assert first["content"].startswith("Triage issue issue/7 in repository a/b.\nPriority hint: \n")
    assert json.loads(told["content"]) == {"body": "issue/7 crashes", "subject": "issue/7"}
    offered = tools_offered(model)
    assert (
        asked(model)["model"] == "tiny:1b"
        and offered["read_issue"]["description"] == "Gives an issue's text."
    )
    assert offered["final_result"]["parameters"]["required"] == ["severity", "needsInfo"]
    assert "reading\nread_issue: " in attempts(ax)[0]["log"]
    assert usage(ax) == [("issue/7", 2, 2000, 200, None)]


def test_an_agent_can_call_only_its_allowed_tools(ax, model):
    called = []
    ax.action(lambda: called.append("forbidden"), name="forbidden")
    ax.script_action(
        "count words", "wc -w <<< {{inputs.text}} | sed 's/.*/{\"words\": &}/'", inputs={"text": str}
    )
    ax.toolset("outer", ["@inner", "@outer"])
    ax.toolset("inner", ["count words"])
    ax.agent_action("ask", "Count.", allowed_tools=["@outer"])
    model.replies = [calls("forbidden"), calls("count_words", text="a b c"), says("Three.")]
    assert run_action(ax, "ask").context["ask"] == "Three."
    assert list(tools_offered(model)) == ["count_words"] and not called
    assert asked(model)["messages"][-1]["content"] == '{"words":3}'


def test_a_tools_failure_or_timeout_is_told_to_the_model_with_secrets_masked(ax, model):
    ax.secrets.set("TOKEN", "tok_5c1e77aa")
    told_to_stop = threading.Event()

    @ax.action
    def fails():
        raise ValueError(f"refused {axiom_nb.current_step().secret('TOKEN')}")

    @ax.action(timeout=0.05)
    def slow():
        eventually(lambda: axiom_nb.current_step().cancelled)
        told_to_stop.set()

    ax.agent_action(
        "ask", "Try.", allowed_tools=[fails, slow], environment={"OPENAI_API_KEY": "${secret:TOKEN}"}
    )
    model.replies = [calls("fails"), calls("slow"), says("No luck.")]
    assert run_action(ax, "ask").status == "completed" and told_to_stop.wait(60)
    told = [message["content"] for message in asked(model)["messages"] if message["role"] == "tool"]
    assert told[0] == "The tool failed with ValueError: refused ***" and "timed out" in told[1]
    assert model.requests[0].headers["Authorization"] == "Bearer tok_5c1e77aa"
    assert not files_holding(ax.home, "tok_5c1e77aa")


@pytest.mark.parametrize(
    ("guard", "words"),
    [
        ({"concurrency": 1}, "concurrency"),
        ({"rate": "1/hour"}, "rate"),
        ({"on_crash": "fail"}, "never run twice"),
    ],
)
def test_a_tool_whose_guard_a_call_would_pass_by_blocks_the_run(ax, model, guard, words):
    ax.script_action("guarded", "true", **guard)
    ax.agent_action("ask", "Try.", allowed_tools=["guarded"])
    run = run_action(ax, "ask", wait=False)
    ax.settle(60)
    assert words in run.blocked_reason and not model.requests


def test_a_result_that_does_not_fit_is_corrected_and_may_be_written_as_text(ax, model):
    ax.agent_action("ask", "Rate it.", outputs={"score": int})
    model.replies = [calls("final_result", score="high"), says('Here:\n```json\n{"score": 4}\n```')]
    assert run_action(ax, "ask").context["score"] == 4
    assert "'score' must be a number" in asked(model)["messages"][-1]["content"]


def test_a_model_that_answers_in_prose_is_then_held_to_the_schema(ax, model):
    ax.agent_action("ask", "Rate it.", outputs={"score": int})
    model.replies = [says("Four, I think."), says('{"score": 4}')]
    assert run_action(ax, "ask").context["score"] == 4
    assert asked(model)["response_format"]["json_schema"]["schema"]["required"] == ["score"]
    model.replies = [says("I would rather not.")]
    assert "I would rather not." in run_action(ax, "ask").failure_reason


@pytest.mark.parametrize(
    ("limit", "error", "requests"),
    [({"maxSteps": 2}, "StepLimit", 2), ({"maxBudgetUsd": 0.012}, "BudgetExceeded", 3)],
)
def test_a_limit_stops_an_agent_for_good_and_its_usage_is_kept(ax, model, limit, error, requests):
    ax.action(lambda: "nothing", name="look")
    fields = {"promptTemplate": "Look.", "allowedTools": ["look"], "price": PRICE, "retry": 3}
    ax.define_action({"name": "ask", "executionMode": "agent"} | fields | limit)
    model.replies = [calls("look")]
    assert run_action(ax, "ask", subject="s").status == "failed"
    assert [a["error"]["type"] for a in attempts(ax)] == [error] and len(model.requests) == requests
    assert usage(ax) == [("s", requests, 1000 * requests, 100 * requests, 0.005 * requests)]


def test_a_timeout_stops_an_agent_and_its_usage_is_kept(ax, clock, model):
    ax.action(lambda: "nothing", name="look")
    fields = {"promptTemplate": "Look.", "allowedTools": ["look"], "timeoutSeconds": 30}
    ax.define_action({"name": "ask", "executionMode": "agent"} | fields)
    model.replies = [calls("look"), SILENCE]
    run = run_action(ax, "ask", subject="s", wait=False)
    eventually(lambda: len(model.requests) == 2)
    clock.jump(30)
    assert "timed out" in run.wait(60).failure_reason
    ax.settle(30)
    assert usage(ax) == [("s", 1, 1000, 100, None)]


def test_a_budget_needs_a_known_price_and_a_server_that_counts(ax, model):
    with pytest.raises(axiom_nb.InvalidInput, match="price of the model 'tiny:1b' is not known"):
        ax.agent_action("ask", "Hello.", max_budget_usd=1)
    ax.agent_action("ask", "Hello.", max_budget_usd=1, model="gpt-4o", base_url=model.url)
    model.replies = [says("Hello."), says("Hello.") | {"usage": None}]
    run_action(ax, "ask", subject="s")
    assert usage(ax)[0][-1] > 0
    assert "does not say what it used" in run_action(ax, "ask").failure_reason


@pytest.mark.parametrize(
    ("reply", "cause", "tries"),
    [
        ((401, {}, {"error": {"message": "key expired"}}), "key expired", 1),
        ((503, ONCE, b"busy"), "503", 2),
        (b"<html>", "failed", 2),
        ({"choices": []}, "failed", 2),
    ],
)
def test_a_server_that_fails_is_a_clear_error(ax, model, reply, cause, tries):
    ax.agent_action("ask", "Hello.", retry=2)
    model.replies = [reply]
    reason = run_action(ax, "ask").failure_reason
    assert f"'tiny:1b' at {model.url}" in reason and cause in reason
    assert len(attempts(ax)) == len(model.requests) == tries


def test_a_rate_limited_model_is_asked_again_when_it_says(ax, clock, model):
    ax.agent_action("ask", "Hello.", retry=2)
    model.replies = [(429, ONCE | {"Retry-After": "90"}, b"slow down"), says("Hello.")]
    run = run_action(ax, "ask", wait=False)
    ax.settle(60)
    clock.advance(89)
    assert len(model.requests) == 1
    clock.advance(1)
    assert run.wait(60).status == "completed"


def test_the_processs_own_key_is_not_sent_to_another_server(ax, model, monkeypatch):
    monkeypatch.setenv("OPENAI_API_KEY", "meant-for-openai")
    ax.agent_action("ask", "Hello.")
    model.replies = [says("Hello.")]
    run_action(ax, "ask")
    assert "meant-for-openai" not in str(model.requests[0].headers)


def test_an_agent_with_no_model_or_no_server_says_what_to_name(ax, monkeypatch):
    monkeypatch.delenv("OPENAI_BASE_URL", raising=False)
    ax.agent_action("ask", "Hello.", model="tiny")
    assert "base_url" in run_action(ax, "ask").failure_reason
    ax.agent_action("ask", "Hello.")
    assert "[agent]" in run_action(ax, "ask").failure_reason


ENGINE = """
import json, os, sys
json.dump({"words": sys.argv[1:], "prompt": sys.stdin.read(), "mode": os.environ["MODE"]}, open("seen", "w"))
report = {"type": "result", "subtype": os.environ["END"], "result": 'So: {"score": 4}', "num_turns": 2}
print(json.dumps(report | {"usage": {"input_tokens": 7, "output_tokens": 3}, "total_cost_usd": 0.25}))
"""


def test_a_command_line_engine_runs_in_the_workspace_and_is_told_every_limit(ax):
    (ax.home / "settings.toml").write_text(
        f"[engines.coder]\ncommand = {json.dumps([sys.executable, '-c', ENGINE])}\n"
        'model = ["--model", "{}"]\nallowed_tools = ["--tools={}"]\nmax_steps = ["--turns", "{}"]\n'
        'environment = { MODE = "quiet", END = "success" }\n'
    )
    options = {"engine": "coder", "model": "big", "max_steps": 5, "outputs": {"score": int}}
    ax.toolset("reading", ["Read", "Grep"])
    ax.agent_action("ask", "Rate {{inputs.what}}.", allowed_tools=["@reading"], **options)
    assert run_action(ax, "ask", subject="s", what="--it").context["score"] == 4
    seen = json.loads((ax.subject("s").workspace / "seen").read_text())
    assert seen["words"] == ["--model", "big", "--turns", "5", "--tools=Read,Grep"]
    assert seen["prompt"].startswith("Rate --it.") and seen["mode"] == "quiet"
    assert usage(ax) == [("s", 2, 7, 3, 0.25)]

    ax.agent_action("ask", "Rate it.", environment={"END": "error_max_turns"}, **options)
    run_action(ax, "ask")
    assert attempts(ax)[-1]["error"]["type"] == "StepLimit"
    ax.agent_action("ask", "Rate it.", max_budget_usd=1, **options)
    assert "no way to be told max_budget_usd" in run_action(ax, "ask").failure_reason
    ax.agent_action("ask", "Rate it.", engine="codr")
    assert "Did you mean 'coder'" in run_action(ax, "ask").failure_reason


@pytest.mark.parametrize(
    ("tools", "added"),
    [
        ([], ["--allowedTools=", "--tools=", "--strict-mcp-config"]),
        (
            ["Read", "Bash(git:*)"],
            ["--allowedTools=Read,Bash(git:*)", "--tools=Read,Bash", "--strict-mcp-config"],
        ),
        (["mcp__docs__search"], ["--allowedTools=mcp__docs__search", "--tools="]),
    ],
)
def test_claude_code_is_left_only_the_tools_of_its_action(ax, tools, added):
    (ax.home / "settings.toml").write_text(
        f"[engines.claude-code]\ncommand = {json.dumps([sys.executable, '-c', ENGINE])}\n"
        'allowed_tools = ["--allowedTools={}"]\nenvironment = { MODE = "quiet", END = "success" }\n'
    )
    ax.agent_action("ask", "Read this stranger's text.", engine="claude-code", allowed_tools=tools)
    assert run_action(ax, "ask", subject="s").status == "completed"
    assert json.loads((ax.subject("s").workspace / "seen").read_text())["words"] == added


@pytest.mark.parametrize(
    ("reason", "cause"), [("length", "limit of tokens"), ("content_filter", "content filter")]
)
def test_a_reply_that_was_cut_off_fails_the_attempt(ax, model, reason, cause):
    model.replies = [says("The first half of", reason)]
    ax.agent_action("ask", "Explain.")
    assert cause in run_action(ax, "ask").failure_reason
    assert "The first half of" in attempts(ax)[-1]["log"]
