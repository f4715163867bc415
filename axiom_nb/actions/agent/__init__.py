"""Agent actions: a prompt goes to a model, through pydantic-ai or through a command-line agent."""

from importlib.util import find_spec
from typing import TYPE_CHECKING

from axiom_nb.actions.call import PLACEHOLDER, Call, Failed
from axiom_nb.actions.library import Library
from axiom_nb.model.values import Json

if TYPE_CHECKING:
    from axiom_nb.actions.agent.tools import RunJob


def run_agent(call: Call, library: Library, run_job: "RunJob") -> Json:
    prompt = PLACEHOLDER.sub(lambda found: call.text(found["input"]), call.content["prompt"])
    call.log.write(f"prompt: {prompt}\n")
    if call.content["engine"]:
        from axiom_nb.actions.agent.command_line import run_command_line

        return run_command_line(call, prompt)
    if not find_spec("pydantic_ai"):
        message = "Agent actions need pydantic-ai. Install axiom-nb with its extra `agent`."
        raise Failed("AgentError", message, final=True)
    from axiom_nb.actions.agent.conversation import converse
    from axiom_nb.actions.agent.tools import Tools

    return converse(call, prompt, Tools(call, library, run_job))
