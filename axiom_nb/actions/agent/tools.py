"""The actions that an agent may call. Each call is part of the agent's own attempt."""

import asyncio
import re
import threading
from concurrent.futures import Future

import orjson

from axiom_nb.actions.call import Call
from axiom_nb.actions.declared import json_schema
from axiom_nb.actions.modes import run_action
from axiom_nb.model.data.markers import json_form
from axiom_nb.model.definitions import digest
from axiom_nb.model.errors import InvalidInput
from axiom_nb.model.failures import described, raised
from axiom_nb.model.stopping import StopFlag
from axiom_nb.model.times import SECOND_US
from axiom_nb.model.values import JsonObject
from axiom_nb.protocol.work import Job, Outcome
from axiom_nb.secrets.storage import mask_of


class Tools:
    def __init__(self, call: Call) -> None:
        assert call.library is not None
        self._call, self._library = call, call.library
        # The actions, by the names that the model uses. The model's API restricts those names.
        self.actions: dict[str, tuple[str, int]] = {}
        for action, revision in call.job.get("tools", {}).items():
            assert revision is not None
            other, _ = self.actions.setdefault(
                re.sub(r"[^A-Za-z0-9_-]", "_", action)[:64], (action, revision)
            )
            if other != action:
                raise InvalidInput(
                    f"A model cannot tell the tools {other!r} and {action!r} apart. Rename one."
                )

    def describe(self, tool: str) -> tuple[str | None, JsonObject]:
        """Returns the tool's description, and the JSON Schema of its inputs."""
        from pydantic_ai import Tool

        content = self._library.action(*self.actions[tool])
        if not content.code:
            return content.description, json_schema(content.inputs)
        function = self._library.function(content.code)
        try:
            described = Tool(function, takes_ctx=False, name=tool)
        except Exception as error:
            raise InvalidInput(
                f"The action {tool!r} cannot be a tool, whose inputs are JSON: {error}"
            ) from None
        return described.description, described.function_schema.json_schema

    async def use(self, tool: str, inputs: JsonObject) -> str:
        """Calls a tool, and returns the text for the model.

        A failure is reported too, so it can try another way.
        """
        outcome = mask_of(self._call.home).outcome(await self._outcome(*self.actions[tool], inputs))
        if outcome.get("crashed"):
            told = "The tool's process died."
        elif "blocked" in outcome:
            told = f"The tool could not run: {outcome['blocked']}"
        elif failure := outcome.get("error"):
            told = f"The tool failed with {failure['type']}: {failure['message']}"
        else:
            told = (
                output
                if isinstance(output := json_form(outcome["output"]), str)
                else orjson.dumps(output).decode()
            )
        self._call.log.write(f"{outcome.get('log', '')}{tool}: {told}\n")
        return told

    async def _outcome(self, action: str, revision: int, inputs: JsonObject) -> Outcome:
        """The tool runs on a thread, which is not waited for once the attempt has been told to stop."""
        call, stop = self._call, StopFlag()
        content = self._library.action(action, revision).changed(executor=None)
        key = f"{call.job['idempotency_key']}:{digest([action, inputs])[:12]}"
        job: Job = {
            **call.job,
            "name": action,
            "revision": revision,
            "inputs": inputs,
            "idempotency_key": key,
        }
        ended: Future[Outcome] = Future()
        ended.set_running_or_notify_cancel()

        def run() -> None:
            try:
                ended.set_result(run_action(Call(job, content, call.home, stop, self._library)))
            except BaseException as error:
                ended.set_result({"error": raised(error)})

        threading.Thread(target=run, name=f"axiom-{action}", daemon=True).start()
        seconds = content.timeout_us and content.timeout_us / SECOND_US
        try:
            return await asyncio.wait_for(asyncio.wrap_future(ended), seconds)
        except TimeoutError:
            return {"error": described("StepTimeout", f"It timed out after {seconds:g} s.")}
        finally:
            stop.set()
