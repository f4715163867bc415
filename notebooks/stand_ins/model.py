"""An OpenAI-compatible server with a fixed rule where a model would be."""

import json

from .server import Server


class Model(Server):
    """It calls the first tool that it is offered, and gives what `rule` makes of that tool's answer."""

    def __init__(self, rule):
        super().__init__()
        self._rule, self.routes = rule, [("POST /chat/completions", self._complete)]

    def _complete(self, request):
        if (last := request.body["messages"][-1])["role"] == "tool":
            function = {"name": "final_result", "arguments": json.dumps(self._rule(last["content"]))}
        else:
            function = {"name": request.body["tools"][0]["function"]["name"], "arguments": "{}"}
        call = {"id": f"call-{len(self.requests)}", "type": "function", "function": function}
        message = {"role": "assistant", "content": None, "tool_calls": [call]}
        words = [len(json.dumps(part).split()) for part in (request.body["messages"], message)]
        return {
            "id": call["id"],
            "object": "chat.completion",
            "created": int(self.now().timestamp()),
            "model": request.body["model"],
            "choices": [{"index": 0, "message": message, "finish_reason": "tool_calls"}],
            "usage": {"prompt_tokens": words[0], "completion_tokens": words[1], "total_tokens": sum(words)},
        }
