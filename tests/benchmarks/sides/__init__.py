"""The same work on each engine. Every step adds one to a number, and every result is checked.

Run as a module with a measure and a place for its data, a side prints that measure's figures.
"""

RUNS, STEPS, WAKES = 5000, 5, 30
LONE_RUNS, LONE_STEPS = 7, 200
# Long enough for a run to be really asleep, and all different, so that they do not keep time with a poll.
PAUSES_S = [0.05 + 0.0017 * n for n in range(WAKES)]
