"""Short ways to write graph workflows in tests."""


def node(id, type, **config):
    return {"id": id, "type": type, "name": id, "config": config}


def act(id, action=None, **config):
    return node(id, "action", **{"actionType": action or id, "inputs": {}, "outputs": [], **config})


def task(id, **config):
    return node(id, "human-task", **{"description": id, "outputs": [], **config})


def receive(id, event_type=None, **config):
    return node(id, "receive-event", eventType=event_type or id, **config)


def wait(id, duration="PT0S"):
    return node(id, "wait", duration=duration)


def end(id, **config):
    return node(id, "end", **config)


def split(id, mode="all"):
    return node(id, "split", mode=mode)


def join(id, split, policy=None):
    return node(id, "join", split=split, policy=policy)


def edge(source, target, condition=None, **settings):
    return {"source": source, "target": target, "condition": condition, **settings}


def default(source, target):
    return edge(source, target, isDefault=True)


def on_error(source, target, code=None):
    return edge(source, target, isError=True, errorCode=code)


def on_timeout(source, target):
    return edge(source, target, isTimeout=True)


def body(*parts):
    """Nodes, edges and chains of edges such as "start a end". The nodes `start` and `end` come by themselves.

    An edge's id is `source>target`, with a `+` for each repeat, and its priority is its position.
    """
    nodes = [part for part in parts if isinstance(part, dict) and "type" in part]
    edges = {}
    for part in parts:
        ids = part.split() if isinstance(part, str) else ()
        for link in [part] if isinstance(part, dict) and "source" in part else map(edge, ids, ids[1:]):
            id = f"{link['source']}>{link['target']}"
            while id in edges:
                id += "+"
            edges[id] = {"id": id, "priority": len(edges), **link}
    given = {node["id"] for node in nodes}
    usual = [node("start", "start", inputs=[]), end("end")]
    return {
        "nodes": [node for node in usual if node["id"] not in given] + nodes,
        "edges": list(edges.values()),
    }


def graph(*parts, **settings):
    return {"id": "flow", "name": "flow", **body(*parts), **settings}


def chain(*nodes):
    """The parts for these nodes in a row, from start to end."""
    return [*nodes, " ".join(["start", *(node["id"] for node in nodes), "end"])]


def region(id, *parts, **config):
    return node(id, "region", **body(*parts), **config)


def topology(case):
    """The workflow of a case in Flow's parallel-topology.json."""
    edges = [
        {**(default(*link[:2]) if link[2:] == ["default"] else edge(*link)), "id": f"e{index}"}
        for index, link in enumerate(case["edges"])
    ]
    return graph(*(act(id) for id in case["nodes"] if id not in ("start", "end")), *edges)
