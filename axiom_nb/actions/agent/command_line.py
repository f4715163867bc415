"""Runs a command-line agent that the home's settings describe, in the subject's workspace."""

import os

import orjson

from axiom_nb.actions.call import Call, Failed
from axiom_nb.actions.declared import json_schema
from axiom_nb.actions.script.command import run_command
from axiom_nb.actions.script.printed import last_object
from axiom_nb.model.contents import Agent
from axiom_nb.model.errors import InvalidInput, unknown
from axiom_nb.model.values import Json, JsonObject
from axiom_nb.protocol.work import Usage
from axiom_nb.secrets.storage import resolved
from axiom_nb.settings import read_settings

_INPUT_TOKENS = ("input_tokens", "cache_creation_input_tokens", "cache_read_input_tokens")
_LIMITS = {"error_max_turns": "StepLimit", "error_max_budget_usd": "BudgetExceeded"}
_CUT_OFF = ("max_tokens", "refusal", "model_context_window_exceeded")


def run_command_line(call: Call, agent: Agent, prompt: str) -> Json:
    name, engines = agent.engine or "", read_settings(call.home)["engines"]
    if name not in engines:
        raise unknown("engine", name, engines, f"Describe it under [engines.{name}] in {call.home.settings}.")
    if fields := call.action.outputs:
        schema = orjson.dumps(json_schema(fields)).decode()
        prompt += f"\n\nEnd your answer with one JSON object that fits this JSON Schema:\n{schema}"
    environment = {**os.environ, **resolved(call.home, engines[name].get("environment")), **call.environment}
    ended = run_command(call, _words(call, agent, name, engines[name]), environment, stdin=prompt)
    last, answer = ended.printed.last_object(), ended.printed.text()
    if last and last.get("type") == "result":
        call.usage.append(_usage(last, agent.model or name))
        answer = str(last.get("result") or "")
        if (cause := str(last.get("subtype"))) in _LIMITS or last.get("is_error"):
            message = f"The engine {name!r} stopped with {cause}. {answer}".strip()
            raise Failed(_LIMITS.get(cause, "AgentError"), message, final=cause in _LIMITS)
        if (reason := last.get("stop_reason")) in _CUT_OFF:
            raise Failed("AgentError", f"The reply of the engine {name!r} was cut off, with {reason}.")
        last = last.get("structured_output") or last_object(answer)
    if ended.status:
        raise Failed("AgentError", f"The engine {name!r} {ended.how}")
    return last if fields else answer.strip()


def _words(call: Call, agent: Agent, name: str, engine: JsonObject) -> list[str]:
    """The command, with the words for each option that the action sets."""
    given = {"model": agent.model, "max_steps": agent.max_steps, "max_budget_usd": agent.max_budget_usd}
    options: JsonObject = {key: value for key, value in given.items() if value}
    if "tools" in call.job or "allowed_tools" in engine:
        options["allowed_tools"] = ",".join(call.job.get("tools", ()))
    for option in options.keys() - engine.keys():
        raise InvalidInput(
            f"The engine {name!r} has no way to be told {option}, which {call.job['name']!r} sets. "
            f'Add its words to [engines.{name}], as in {option} = ["--flag", "{{}}"].'
        )
    added = [word.replace("{}", str(value)) for key, value in options.items() for word in engine[key]]
    words = [*engine["command"], *added]
    return words + _restricting(words, list(call.job.get("tools", ())))


def _restricting(words: list[str], tools: list[str]) -> list[str]:
    """Claude Code's `--allowedTools` only skips its prompts. These arguments take its other tools away."""
    flags = {word.partition("=")[0] for word in words}
    if "--tools" in flags or not flags & {"--allowedTools", "--allowed-tools"}:
        return []
    built_in = dict.fromkeys(tool.partition("(")[0] for tool in tools if not tool.startswith("mcp__"))
    uses_servers = any(tool.startswith("mcp__") for tool in tools)
    return [f"--tools={','.join(built_in)}", *([] if uses_servers else ["--strict-mcp-config"])]


def _usage(report: JsonObject, model: str) -> Usage:
    tokens = report["usage"] if isinstance(report.get("usage"), dict) else {}
    read = [count for key in _INPUT_TOKENS if (count := _count(tokens.get(key))) is not None]
    cost = report.get("total_cost_usd")
    return Usage(
        model=model,
        requests=_count(report.get("num_turns")),
        input_tokens=sum(read) if read else None,
        output_tokens=_count(tokens.get("output_tokens")),
        cost_usd=cost if type(cost) in (int, float) else None,
    )


def _count(value: Json) -> int | None:
    return value if type(value) is int and 0 <= value < 2**48 else None
