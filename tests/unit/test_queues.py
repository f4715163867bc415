"""The engine's ordered collections agree with sorting."""

import random

from axiom_nb.engine.queues import DueTimes, PriorityQueue


def test_items_are_taken_by_priority_and_key_however_they_come_and_go():
    chance, queue, held = random.Random(0), PriorityQueue(), {}
    for n in range(30_000):
        key = max(n - chance.choice([0, 0, 0, chance.randrange(50)]), 0)
        held[key] = [0, 0, 0, 1, -1][key % 5]
        queue.add(key, str(key), held[key])
        if len(held) > 20 and n // 5000 % 2:
            del held[first := min(held, key=lambda key: (-held[key], key))]
            assert queue.take() == str(first)
        elif len(held) > 20:
            del held[gone := chance.choice(list(held))], queue[gone]
    assert len(queue._heap) + len(queue._in_order) < 1100


def test_only_the_newest_time_of_each_key_falls_due():
    chance, due, times = random.Random(0), DueTimes(), {}
    for _ in range(5000):
        times[key := chance.randrange(40)] = chance.choice([None, chance.randrange(10**6)])
        due.set(key, times[key])
    expected = [key for at, key in sorted((at, key) for key, at in times.items() if at) if at <= 500_000]
    assert due.take_due(500_000) == expected
    assert due.first() > 500_000
