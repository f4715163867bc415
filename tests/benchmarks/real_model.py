"""Runs agent actions against a real model, and prints what happened.

python -m tests.benchmarks.real_model BASE_URL MODEL
"""

import sys
from typing import Literal

import axiom_nb
from tests.acceptance.lone_actions import attempts, run_action

PROMPT = "How severe is this bug report, and does it lack the steps to reproduce it?\n{{inputs.report}}"
REPORT = "The app deletes all my files."
OUTPUTS = {"severity": Literal["low", "medium", "high"], "needsInfo": bool}
ESSAY = "Write a long essay about this bug report: {{inputs.report}}"
CASES = {
    "text": ("Say in five words what is wrong: {{inputs.report}}", {}),
    "outputs": (PROMPT, {"outputs": OUTPUTS}),
    "tool": (
        "Call the tool count_reports for the product 'app'.",
        {"allowed_tools": ["count_reports"], "max_steps": 3},
    ),
    "max_steps": (PROMPT, {"outputs": OUTPUTS, "max_steps": 1}),
    "max_budget_usd": (
        PROMPT,
        {"outputs": OUTPUTS, "max_budget_usd": 0.0001, "price": {"input": 3, "output": 15}},
    ),
    "timeout": (ESSAY, {"timeout": 2}),
}


def main(base_url, model, *cases):
    with axiom_nb.open(":memory:") as ax:

        @ax.action
        def count_reports(product: str) -> int:
            """Counts the open bug reports of a product."""
            return 17

        for name in cases or CASES:
            prompt, options = CASES[name]
            ax.agent_action(name, prompt, model=model, base_url=base_url, **options)
            run = run_action(ax, name, wait=False, report=REPORT)
            ax.settle(600)
            used = ax.sql(
                "select requests, input_tokens, output_tokens from usage where run_id = ?", [run.id]
            )
            print(f"== {name}: {run.failure_reason or run.steps[1].output}")
            print(f"requests, tokens in and out: {used.fetchall()}\n{attempts(ax)[-1]['log']}", flush=True)


if __name__ == "__main__":
    main(*sys.argv[1:])
