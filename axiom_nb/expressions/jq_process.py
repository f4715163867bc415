"""Run as a script by `mappings`: one jq program on one value, in a process that can do nothing else."""

import json
import resource
import sys
from contextlib import suppress
from itertools import islice

request = json.load(sys.stdin)
sys.path[:] = request["path"]

import jq  # noqa: E402

for limit, most in (
    (resource.RLIMIT_CORE, 0),
    (resource.RLIMIT_NOFILE, 0),
    (resource.RLIMIT_CPU, request["seconds"]),
    (resource.RLIMIT_AS, request["memory"]),
):
    with suppress(ValueError):  # The limit is lower already, or this system does not have it.
        resource.setrlimit(limit, (most, most))

try:
    # After a definition, `import` and `include` are syntax errors.
    program = jq.compile(f"def env: {{}}; {{}} as $ENV | {request['program']}")
    results = list(islice(program.input_value(request["value"]), 2)) if "value" in request else []
    print(json.dumps({"results": results}, ensure_ascii=False, separators=(",", ":")))
except (ValueError, RecursionError) as error:
    print(json.dumps({"error": str(error)[:1000]}))
