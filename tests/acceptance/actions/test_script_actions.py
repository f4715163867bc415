import json
import subprocess
import sys
from pathlib import Path

import pandas as pd
import pytest

import axiom_nb
from tests.acceptance.lone_actions import attempts, files_holding, run_action
from tests.jobs import alive, eventually

AWKWARD = 'it\'s "quoted" $(touch made) `touch made` $HOME * \\n\\\n  two\nlines; {{inputs.other}} é\n'
# Starts a child, an orphan and a process in its own group, and lists them.
FAMILY = """
sleep 60 & echo $! $$ > pids.draft
(sleep 60 & echo $! >> pids.draft)
(set -m; sleep 60 & echo $! >> pids.draft)
mv pids.draft pids
"""


def family(workspace):
    eventually((workspace / "pids").exists)
    pids = [int(pid) for pid in (workspace / "pids").read_text().split()]
    assert len(pids) == 4
    return pids


def test_a_script_from_json_runs_in_the_workspace_with_its_inputs_and_environment(ax):
    say = r'echo "{\"said\": \"$WORD $AXIOM_INPUT_who\", \"n\": \"{{inputs.n}}\"}"'
    ax.define_action(
        {
            "name": "greet",
            "executionMode": "script",
            "scriptTemplate": f"pwd > where\r\n{say}\r\n",
            "environment": {"WORD": "hello"},
            "inputs": [{"name": "who", "required": True}, {"name": "n", "type": "number", "defaultValue": 2}],
            "outputs": [{"name": "said", "type": "string"}, {"name": "n", "type": "number"}],
        }
    )
    run = run_action(ax, "greet", subject="a/../ref", who="you")
    assert (run.context["said"], run.context["n"]) == ("hello you", 2)
    workspace = ax.subject("a/../ref").workspace
    assert (workspace / "where").read_text() == f"{workspace}\n"
    assert "'who' is required" in run_action(ax, "greet").failure_reason


def test_quotes_substitutions_and_newlines_in_an_input_arrive_as_text(ax):
    places = {
        "bare": "show {{inputs.v}}",
        "double": 'show "{{inputs.v}}"',
        "single": "show '{{ inputs.v }}'",
        "ansi": "show $'{{inputs.v}}'",
        "variable": 'show "$AXIOM_INPUT_v"',
        "assigned": 'x={{inputs.v}}; show "$x"',
        "nested": """echo -n "$(show '{{inputs.v}}')" """,
        "backticks": 'echo -n "`show {{inputs.v}}`"',
        "commented": "# it's a comment\nshow {{inputs.v}}",
        "case": "echo -n \"$(case a in a) show '{{inputs.v}}';; esac)\"",
        "document": "echo -n '<'; { head -c -1; echo -n '>'; } <<END\n{{inputs.v}}\nEND\n",
    }
    lines = [f"{{ {text}\n}} > {name}" for name, text in places.items()]
    ax.script_action("show", "\n".join(["""show() { printf '<%s>' "$@"; }""", *lines]))
    for n, value in enumerate([AWKWARD, "", AWKWARD * 3000]):
        assert run_action(ax, "show", subject=str(n), v=value).status == "completed"
        shown = {path.name: path.read_text() for path in ax.subject(str(n)).workspace.iterdir()}
        assert [name for name in shown if shown[name] != f"<{value}>"] == []
        assert shown.keys() == places.keys()


@pytest.mark.parametrize(
    "script",
    [
        "echo $(( {{inputs.n}} + 1 ))",
        "[[ {{inputs.n}} -gt 1 ]]",
        "(( {{inputs.n}} ))",
        "a=(1 2 3); echo ${a[{{inputs.n}}]}",
        "s=text; echo ${s:{{inputs.n}}}",
        "let x={{inputs.n}}",
    ],
)
def test_an_input_that_bash_would_compute_with_must_be_a_whole_number(ax, script):
    ax.script_action("compute", script)
    assert run_action(ax, "compute", n=2).status == "completed"
    assert "whole number" in run_action(ax, "compute", subject="s", n="a[$(touch made)]").failure_reason
    assert not list(ax.subject("s").workspace.iterdir())


def test_other_values_arrive_as_json_and_tables_as_paths(ax):
    ax.script_action(
        "show", "printf '%s|' {{inputs.a}} {{inputs.no value}} {{inputs.b}}; head -c 4 {{inputs.t}}"
    )
    run_action(ax, "show", a={"k": [1, True]}, b=1.5, t=pd.DataFrame({"n": [1]}), **{"no value": None})
    assert attempts(ax)[0]["log"] == '{"k":[1,true]}||1.5|PAR1'


def test_the_last_json_object_is_the_output_however_much_came_before(ax):
    ax.script_action(
        "noisy",
        """echo '{"early": 1}'; yes 'noise { "with braces }' | head -c 50000; yes plain | head -c 20000000
        printf '\\xff\\n'
        printf 'result: {\\n "a": {"b": "}"}\\n}\\n'; echo done; echo '{"not": "stdout"}' >&2""",
    )
    run = run_action(ax, "noisy")
    assert run.context["a"] == {"b": "}"} and not {"early", "not"} & run.context.keys()
    assert "bytes left out" in attempts(ax)[0]["log"]


def test_a_failing_script_says_its_status_and_last_words_and_is_retried(ax):
    ax.script_action("fails", "echo one\nno-such-program", retry=2)
    reason = run_action(ax, "fails").failure_reason
    assert "status 127" in reason and "line 2: no-such-program: command not found" in reason
    assert [a["outcome"] for a in attempts(ax)] == ["failed", "failed"]


def test_a_missing_output_or_input_is_named(ax):
    ax.script_action("silent", "true", outputs={"rows": int})
    assert "'rows' is required" in run_action(ax, "silent").failure_reason
    ax.script_action("needs", "echo {{inputs.who}}")
    assert "needs the input 'who'" in run_action(ax, "needs", whom=1).failure_reason
    assert "NUL" in run_action(ax, "needs", who="a\0b").failure_reason


def test_a_timeout_of_one_second_leaves_no_child(ax, clock):
    ax.script_action("hangs", f"echo begun\n{FAMILY}\nsleep 60 & wait", timeout=1)
    run = run_action(ax, "hangs", subject="s", wait=False)
    pids = family(ax.subject("s").workspace)
    eventually(lambda: attempts(ax)[0]["started_at"])
    clock.jump(1)
    assert "timed out after 1 s" in run.wait(60).failure_reason
    ax.settle(60)
    assert not alive(pids) and attempts(ax)[0]["log"] == "begun\n"


def test_what_a_finished_script_left_running_is_killed(ax):
    ax.script_action("leaves", FAMILY)
    assert run_action(ax, "leaves", subject="s").status == "completed"
    assert not alive(family(ax.subject("s").workspace))


def test_a_script_dies_with_its_process_and_runs_again_with_the_same_key(home):
    script = f'echo "$AXIOM_IDEMPOTENCY_KEY" >> keys\n[ -e pids ] && exit\n{FAMILY}\nwait'
    program = (
        "import axiom_nb, sys; from tests.acceptance.lone_actions import run_action\n"
        "ax = axiom_nb.open(sys.argv[1]); ax.script_action('slow', sys.argv[2])\n"
        "run_action(ax, 'slow', subject='s')"
    )
    with subprocess.Popen(
        [sys.executable, "-c", program, home, script], cwd=Path(__file__).parents[3]
    ) as host:
        pids = family(workspace := eventually(lambda: next(home.glob("workspaces/*"), None)))
        host.kill()
    eventually(lambda: not alive(pids))
    with axiom_nb.open(home) as ax:
        assert ax.runs()[0].wait(60).status == "completed"
        assert [a["outcome"] for a in attempts(ax)] == ["crashed", "completed"]
    first, second = (workspace / "keys").read_text().split()
    assert first == second


def test_a_secret_reaches_a_script_and_is_in_no_file_under_the_home(ax):
    ax.secrets.set("TOKEN", "tok_5c1e77aa")
    script = """echo "$T" >&2; echo "{\\"seen\\": \\"$T\\", \\"length\\": ${#T}}"; exit {{inputs.status}}"""
    ax.script_action("leak", script, environment={"T": "${secret:TOKEN}"})
    run = run_action(ax, "leak", status=0)
    assert (run.context["seen"], run.context["length"]) == ("***", 12)
    assert run_action(ax, "leak", status=3).failure_reason.endswith("***")
    assert not files_holding(ax.home, "tok_5c1e77aa")


def test_a_function_workflow_calls_a_script_by_name(ax):
    ax.script_action("double", 'echo "{\\"n\\": $(( {{inputs.n}} * 2 ))}"')

    @ax.workflow
    def twice(ctx):
        ctx.publish("doubled", ctx.execute("double", ctx.execute("double", {"n": 3})))

    assert ax.start(twice, subject="s").wait(60).status == "completed"
    assert json.loads(ax.sql("select payload from events").fetchall()[0][0]) == {"n": 12}


@pytest.mark.parametrize(
    ("fields", "cause"),
    [
        ({"scriptTemplate": None}, "scriptTemplate"),
        ({"executionMode": "python"}, "@ax.action"),
        ({"scriptTemplate": "echo {{inputs.nmae}}", "inputs": [{"name": "name"}]}, "Did you mean 'name'"),
        ({"scriptTemplate": "cat <<'E'\n{{inputs.a}}\nE"}, "here-document"),
        ({"inputs": [{"name": "a", "type": "text"}]}, "The type of 'a'"),
        ({"inputs": [{"name": "a"}, {"name": "a"}]}, "same name"),
        ({"scriptTemplate": "echo ${secret:TOKEN}"}, "means nothing to bash"),
        ({"outputs": "a"}, "list of fields"),
        ({"timeoutSeconds": -1}, "longer than zero"),
        ({"timeoutSeconds": 0}, "longer than zero"),
        ({"retry": {"attempts": 2}}, "maxAttempts"),
        ({"timeoutSeconds": 1e308}, "thousand years"),
        ({"retry": {"maxAttempts": 2, "backoff": "exponential", "multiplier": "x"}}, "multiplier"),
        ({"rate": "often"}, "10/minute"),
        ({"environment": ["A=1"]}, "environment"),
    ],
)
def test_a_bad_definition_is_refused_by_its_cause(ax, fields, cause):
    with pytest.raises(axiom_nb.InvalidInput, match=cause):
        ax.define_action({"name": "bad", "executionMode": "script", "scriptTemplate": "true"} | fields)
    assert "bad" not in [definition.name for definition in ax.definitions()]


def test_a_misspelt_key_or_placeholder_warns(ax):
    with pytest.warns(axiom_nb.AxiomWarning, match="inputs.who"):
        ax.script_action("b", "echo {{who}}", inputs={"who": str})
    with pytest.warns(axiom_nb.AxiomWarning, match="Did you mean 'timeoutSeconds'"):
        ax.define_action(
            {"name": "a", "executionMode": "script", "scriptTemplate": "true", "timeoutSecond": 1}
        )
