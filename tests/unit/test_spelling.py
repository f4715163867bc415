import pytest

from axiom_nb.model.data.spelling import ALIKE, SOMEWHAT_ALIKE, VERY_ALIKE, nearest

KNOWN = ["maxSteps", "model", "region"]


@pytest.mark.parametrize(
    ("name", "cutoff", "meant"),
    [
        ("max_steps", VERY_ALIKE, "maxSteps"),
        ("MODEL", VERY_ALIKE, "model"),
        ("regoin", VERY_ALIKE, None),
        ("regoin", ALIKE, "region"),
        ("steps", VERY_ALIKE, None),
        ("mdl_x", ALIKE, None),
        ("mdl_x", SOMEWHAT_ALIKE, "model"),
        ("colour", SOMEWHAT_ALIKE, None),
    ],
)
def test_the_nearest_name_is_found_only_if_it_is_alike_enough(name, cutoff, meant):
    assert nearest(name, KNOWN, cutoff) == meant
