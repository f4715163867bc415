"""A damaged workflow gives one of our own errors, or else runs without a fault of ours."""

import copy
import json
import random
from itertools import count

import pytest

import axiom_nb
from tests.acceptance.workflows.test_parallel_property import Builder
from tests.graphs import graph

ODD = [
    None,
    True,
    0,
    -1,
    1.5,
    1e308,
    2**70,
    "",
    " ",
    "start",
    "end",
    "é\0",
    "PT-1S",
    "context.",
    "${",
    [],
    {},
]
ODD += [[None], [[]], [{}], {"": None}, {"name": []}, "region", "join", "split", "any"]


def places(value):
    for key in range(len(value)) if isinstance(value, list) else list(value):
        yield value, key
        if isinstance(value[key], list | dict):
            yield from places(value[key])


def damaged(document, chance):
    document = copy.deepcopy(document)
    for _ in range(chance.randint(1, 3)):
        everywhere = list(places(document))
        (holder, key), (other, other_key) = chance.choice(everywhere), chance.choice(everywhere)
        if chance.random() < 0.2:
            del holder[key]
        else:
            holder[key] = copy.deepcopy(chance.choice([*ODD, *[other[other_key]] * 8]))
    return document


@pytest.mark.parametrize("seed", [0])
def test_only_our_own_errors_come_out_of_a_damaged_workflow(data, clock, seed):
    chance = random.Random(seed)
    documents = [graph(*Builder(chance, count()).whole(2)) for _ in range(10)]
    found = [
        json.loads(file.read_text()) for file in sorted(data.rglob("*.json")) if "github" not in file.parts
    ]
    documents += [each for each in found if isinstance(each, dict) and "nodes" in each]
    accepted = 0
    with axiom_nb.open(":memory:", clock=clock) as ax:
        for n in range(600):
            document = damaged(chance.choice(documents), chance)
            try:
                axiom_nb.validate(document)
                ax.start(ax.define(document | {"id": str(n), "name": str(n)}).name, subject="case")
                accepted += 1
            except axiom_nb.AxiomError as error:
                assert not isinstance(error, axiom_nb.HomeError), document
        clock.advance("PT3H")
        faults = r"select failure_reason from runs where regexp_matches(failure_reason, '^\w+Error\(')"
        assert (ax.sql(faults).fetchall(), 30 < accepted < 570) == ([], True)
