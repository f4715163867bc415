import contextlib
import random

import orjson
import pytest

from axiom_nb.expressions import compile_expression, compile_template, evaluate, methods
from axiom_nb.model.errors import ExpressionError, LimitExceeded
from axiom_nb.model.limits import Limits

# The allowance of steps follows this limit; a small one keeps these tests quick.
SMALL = Limits(context_bytes=400_000)
DOUBLED = "a = [1]; b = [1];" + "a = [a, a]; b = [b, b];" * 60


@pytest.mark.parametrize(
    ("text", "limit"),
    [
        ("1+" * 8192 + "1", "expression_bytes"),
        ("(" * 101 + "1" + ")" * 101, "expression_depth"),
        ("[" * 8000 + "]" * 8000, "expression_depth"),
        ("-" * 16000 + "1", "expression_depth"),
        ("x->" * 5000 + "1", "expression_depth"),
    ],
    ids=range(5),
)
def test_an_expression_past_a_limit_is_refused_by_name(text, limit):
    with pytest.raises(LimitExceeded, match=limit) as caught:
        compile_expression(text)
    assert isinstance(caught.value, ExpressionError)
    assert len(str(caught.value)) < 500


def test_expressions_up_to_the_limits_work():
    assert evaluate("1+" * 8191 + "1") == 8192
    assert evaluate("false or " * 1800 + "true") is True
    assert evaluate("false ? 0 : " * 1300 + "1") == 1
    assert evaluate("'a'" + ".trim()" * 2000) == "a"
    assert evaluate("(1 + 1 * " * 100 + "1" + ")" * 100) == 101
    assert compile_expression("(" * 150 + "1" + ")" * 150, Limits(expression_depth=150))({}) == 1


def test_a_large_list_can_be_filtered():
    rows = [{"n": n} for n in range(100_000)]
    assert evaluate("rows.stream().filter(r -> r.n % 2 == 0).count()", rows=rows) == 50_000


@pytest.mark.parametrize(
    "text",
    [
        "f = x -> f(x); f(1)",
        "f = n -> n == 0 ? 0 : f(n - 1) + f(n - 1); f(60)",
        "s = 'ab';" + "s = s += s;" * 60 + "0",
        "s = 'ab';" + "s = s.concat(s);" * 60 + "0",
        "s = 'aa';" + "s = s.replace('a', s);" * 10 + "0",
        "s = 'aa';" + "s = s.replaceAll('a', s);" * 10 + "0",
        "'a'.repeat(9000000000000)",
        "s = [1, 1];" + "s = s.stream().flatMap(x -> s).toList();" * 10 + "0",
        "a = 1;" + "a = [a];" * 150 + "a",
        "a = 1;" + "a = [a];" * 1900 + "a == a",
        *(DOUBLED + end for end in ["a", "a == b", "a += ''", "{a, b}", "[a].contains(b)", "{a: 1}"]),
        "'a'.repeat(60).concat('!').matches('(a|aa)+\\1$')",
        "'a'.matches('((a{1000}){1000}){1000}')",
        "'a'.matches('" + "(" * 30 + "a" + "+)" * 30 + "')",
        "'a'.matches('(?R)')",
    ],
    ids=lambda text: text[-40:],
)
def test_runaway_work_ends_in_an_error(text):
    expression = compile_expression(text, SMALL)
    with pytest.raises(ExpressionError, match=r"steps|deeply|pattern"):
        expression({})


def test_the_parts_of_a_template_share_one_allowance():
    assert len(compile_template("${'a'.repeat(100000)}" * 100, SMALL)({})) in range(100_000, 2_000_000)


def test_half_a_character_never_comes_out():
    with pytest.raises(ExpressionError, match="half of a character"):
        evaluate("'\ud800'")
    with pytest.raises(ExpressionError, match="not JSON"):
        evaluate("x", x="\ud800")


ATOMS = [
    *"0 1 -1 2.5 1e308 9223372036854775807 null true x context context.list context.map Math [] {}".split(),  # noqa: SIM905
    *["''", "'a'", "'7'", "'é('", "'$1\\\\'", "context.list.stream()", "(x -> x)", "((x, y) -> y)"],
]
SIGNS = ["+", "-", "*", "/", "%", "+=", "<", ">=", "==", "!=", "&&", "or", ";"]
METHODS = sorted(
    {n for t in [methods._TEXT, methods._STREAM, *dict(methods._OTHER_TABLES).values()] for n in t}
)
SHAPES = [
    *["({} {sign} {})", "{}.{method}()", "{}.{method}({})", "{}.{method}({}, {})"] * 3,
    *["({} ? {} : {})", "(-{})", "(empty {})", "{}[{}]", "[{}, {}]", "{{{}: {}}}", "(x = {})", "{}({})"],
]


def random_expression(rng, depth):
    if not depth:
        return f"({rng.choice(ATOMS)})"
    parts = [random_expression(rng, rng.randrange(depth)) for _ in range(3)]
    return rng.choice(SHAPES).format(*parts, sign=rng.choice(SIGNS), method=rng.choice(METHODS))


def test_random_expressions_give_json_or_an_expression_error():
    rng, results = random.Random(1), 0
    variables = {"x": 3, "context": {"list": [1, "a", None, [2.5]], "map": {"a": True}}}
    for _ in range(4000):
        text = random_expression(rng, rng.randint(1, 4))
        if rng.random() < 0.2:
            cut = rng.randrange(len(text))
            text = text[:cut] + rng.choice(["", *"'\"\\(){}$.,\0²"]) + text[cut + 1 :]
        with contextlib.suppress(ExpressionError):
            value = compile_expression(text, SMALL)(variables)
            assert orjson.loads(orjson.dumps(value)) == value, text
            results += 1
        if rng.random() < 0.1:
            assert isinstance(compile_template("${" + text + "}", SMALL)(variables), str)
    assert results > 400
