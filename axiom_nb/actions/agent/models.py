"""Which model an agent action means, where it is, and what it costs."""

import os
from dataclasses import dataclass
from typing import Any

from axiom_nb.model import remedies
from axiom_nb.model.contents import Agent
from axiom_nb.model.errors import InvalidInput
from axiom_nb.model.values import JsonObject

_MILLION = 1_000_000


@dataclass(frozen=True)
class Choice:
    model: str
    # Of an OpenAI-compatible server.
    base_url: str | None
    price: JsonObject | None

    def cost_usd(self, usage: Any) -> float | None:
        """None when the price is not known."""
        if self.price:
            paid = usage.input_tokens * self.price["input"] + usage.output_tokens * self.price["output"]
            return float(paid / _MILLION)
        from genai_prices import calc_price

        provider, _, name = self.model.partition(":")
        if not name or self.base_url:
            provider, name = "", _bare(self.model)
        try:
            return float(
                calc_price(usage, name, provider_id=provider.removesuffix("-chat") or None).total_price
            )
        except LookupError:
            return None

    def require_price(self) -> None:
        from genai_prices import Usage

        if self.cost_usd(Usage(input_tokens=0, output_tokens=0)) is None:
            raise InvalidInput(
                f"The price of the model {self.model!r} is not known, so no budget can be kept. Give its "
                f"price in dollars for a million tokens{remedies.GIVE_PRICE}"
            )

    def connected(self, environment: dict[str, str]) -> Any:
        """pydantic-ai's model. `environment` is the action's own."""
        from pydantic_ai.models import infer_model
        from pydantic_ai.providers import infer_provider, infer_provider_class

        def provider(name: str) -> Any:
            key = environment.get(f"{name.partition('-')[0].upper()}_API_KEY")
            return infer_provider_class(name)(api_key=key) if key else infer_provider(name)  # type: ignore[call-arg]

        if not self.base_url and ":" not in self.model:
            raise InvalidInput(
                f"Where is the model {self.model!r}? Name its provider, as in 'openai:{self.model}', or give "
                "the base_url of its server."
            )
        if not self.base_url:
            return infer_model(self.model, provider)
        from pydantic_ai.models.openai import OpenAIChatModel
        from pydantic_ai.providers.openai import OpenAIProvider

        # The process's own key goes only to the server that the process's own variables name.
        is_own = self.base_url == os.environ.get("OPENAI_BASE_URL")
        key = environment.get("OPENAI_API_KEY") or (is_own and os.environ.get("OPENAI_API_KEY")) or "none"
        return OpenAIChatModel(
            _bare(self.model), provider=OpenAIProvider(base_url=self.base_url, api_key=key)
        )


def chosen(agent: Agent, defaults: JsonObject, environment: dict[str, str]) -> Choice | None:
    """What the action leaves open comes from `defaults`, the home's [agent] settings."""
    if not (model := agent.model or defaults.get("model")):
        return None
    is_default = model == defaults.get("model")
    base_url = agent.base_url
    if not base_url and not _has_provider(_bare(model)):
        # "openai:gpt-5" beside a local default model still means OpenAI's.
        shared = defaults.get("base_url") if is_default or model == _bare(model) else None
        base_url = environment.get("OPENAI_BASE_URL") or shared or os.environ.get("OPENAI_BASE_URL")
    return Choice(model, base_url, agent.price or (defaults.get("price") if is_default else None))


def _bare(model: str) -> str:
    return model.removeprefix("openai:").removeprefix("openai-chat:")


def _has_provider(model: str) -> bool:
    """A local model's name may have a colon too, as "llama3.2:1b" has."""
    if ":" not in model:
        return False
    from pydantic_ai.providers import infer_provider_class

    try:
        infer_provider_class(model.partition(":")[0])
    except ImportError:
        return True
    except ValueError:
        return False
    return True
