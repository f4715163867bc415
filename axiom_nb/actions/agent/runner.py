"""The settings of an agent action, and its runner."""

import math
from collections.abc import Mapping
from importlib.util import find_spec
from pathlib import Path

from axiom_nb.actions.call import PLACEHOLDER, Call, Failed
from axiom_nb.actions.runner import GetSetting, JsonRunner
from axiom_nb.model.contents import Agent
from axiom_nb.model.errors import InvalidInput, require_names, require_text
from axiom_nb.model.home import Home
from axiom_nb.model.values import JsonObject
from axiom_nb.settings import is_price, read_settings

_DEFAULT_ENGINE = "pydantic-ai"


class AgentRunner(JsonRunner):
    def settings(self, get: GetSetting, folder: Path) -> JsonObject:
        options = ["model", "engine", "allowedTools", "maxSteps", "maxBudgetUsd", "baseUrl", "price"]
        return agent_settings(require_text("promptTemplate", get("promptTemplate")), *map(get, options))

    def output(self, call: Call) -> object:
        agent = call.definition.agent
        assert agent
        prompt = PLACEHOLDER.sub(lambda found: call.text(found["input"]), agent.prompt)
        call.log.write(f"prompt: {prompt}\n")
        if agent.engine:
            from axiom_nb.actions.agent.command_line import run_command_line

            return run_command_line(call, agent, prompt)
        if not find_spec("pydantic_ai"):
            message = "Agent actions need pydantic-ai. Install axiom-nb with its extra `agent`."
            raise Failed("AgentError", message, final=True)
        from axiom_nb.actions.agent.conversation import converse
        from axiom_nb.actions.agent.tools import Tools

        return converse(call, agent, prompt, Tools(call))


def agent_settings(
    prompt: str,
    model: str | None,
    engine: str | None,
    allowed_tools: object,
    max_steps: int | None,
    max_budget_usd: float | None,
    base_url: str | None,
    price: Mapping[str, float] | None,
) -> JsonObject:
    if max_steps is not None and (type(max_steps) is not int or max_steps < 1):
        raise InvalidInput(f"The most steps must be a whole number above zero, not {max_steps!r}.")
    if (budget := max_budget_usd) is not None and not (
        type(budget) in (int, float) and 0 < budget < math.inf
    ):
        raise InvalidInput(f"The budget must be a number of dollars above zero, not {budget!r}.")
    if price is not None and not is_price(price):
        raise InvalidInput(
            f"price is dollars for a million tokens, as in {{'input': 3, 'output': 15}}, not {price!r}."
        )
    content = {
        "prompt": require_text("The prompt", prompt),
        "model": require_text("model", model) if model else None,
        "engine": require_text("engine", engine) if engine and engine != _DEFAULT_ENGINE else None,
        "allowed_tools": list(dict.fromkeys(require_names("the tools", allowed_tools))),
        "max_steps": max_steps,
        "max_budget_usd": budget,
        "base_url": require_text("base_url", base_url) if base_url else None,
        "price": price,
    }
    if content["engine"] and (base_url or price):
        raise InvalidInput(
            f"The engine {engine!r} finds and pays its model itself. Drop the URL and the price."
        )
    return content


def require_known_price(agent: Agent, environment: dict[str, str], home: Home) -> None:
    """Refuses a budget that could not be kept. Each attempt checks again, since settings change."""
    if agent.max_budget_usd and not agent.engine and find_spec("pydantic_ai"):
        from axiom_nb.actions.agent.models import chosen

        if choice := chosen(agent, read_settings(home)["agent"], environment):
            choice.require_price()
