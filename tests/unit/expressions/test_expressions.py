import copy
import json
import subprocess
import sys
from collections import ChainMap
from concurrent.futures import ThreadPoolExecutor

import pytest

from axiom_nb.expressions import as_key, as_text, compile_expression, compile_template, evaluate
from axiom_nb.model.errors import ExpressionError

CONTEXT = {
    "n": 7,
    "name": "Ada Lovelace",
    "tags": ["a", "b"],
    "items": [{"price": 3}, {"price": 1}, {"price": 2}],
    "map": {"k": 1, "empty": None},
    "नाम": "x",
}


def values(table):
    """Runs a test for each line `expression  =>  JSON`, or `expression  =>  part of a message`."""
    cases = [[half.strip() for half in line.split("  =>  ")] for line in table.strip().splitlines()]
    return pytest.mark.parametrize(("text", "expected"), cases)


def check(text, expected):
    assert json.dumps(evaluate(text, context=CONTEXT)) == json.dumps(json.loads(expected))


def test_flows_conformance_cases_pass(data):
    cases = json.loads((data / "flow/conformance/expressions.json").read_text())
    assert len(cases) == 46
    for case in cases:
        if case.get("invalid"):
            with pytest.raises(ExpressionError, match="does not parse"):
                compile_expression(case["expression"])
            continue
        expression = compile_expression(case["expression"])
        variables = {name: case.get(name, {}) for name in ("context", "event")}
        value = expression(variables)
        assert (value, type(value) is bool) == (case["value"], type(case["value"]) is bool), case
        assert expression.holds(variables) is case.get("condition", case["value"] is True), case


@values("""
    -context.n + 1  =>  -6
    1 + 2 * 3 - 4  =>  3
    10 - 2 - 3  =>  5
    1 + 2 += 3 + 4  =>  "37"
    1 += 2 < 13  =>  true
    1 < 2 == 2 gt 1  =>  true
    true or false and false  =>  true
    not empty context.tags && !false  =>  true
    false || true ? 1 : 2  =>  1
    f = x -> x > 1 ? 'big' : 'small'; f(2)  =>  "big"
    a = b = 2; a * b  =>  4
    7 div 2 mod 2  =>  1.5
""")
def test_operators_bind_in_the_documented_order(text, expected):
    check(text, expected)


@values("""
    "40" + 2  =>  42
    '1.5' + '1'  =>  2.5
    null + 2  =>  2
    4 / 2  =>  2.0
    -7 % 3  =>  -1
    'a' += 1 += true += null += [1]  =>  "a1true[1]"
    "42" eq 42  =>  true
    '10' > 9  =>  true
    '10' > '9'  =>  false
    1 == 1.0  =>  true
    'TRUE' == true  =>  true
    9007199254740993 == '9007199254740992'  =>  false
    [1, {'a': 2}] == [1.0, {'a': 2}]  =>  true
    [1] == [true]  =>  false
""")
def test_operands_are_coerced(text, expected):
    check(text, expected)


@values("""
    context.missing.deeper[0]  =>  null
    context.missing.startsWith('a')  =>  null
    [context.tags[2], context.tags[-1], context.tags[null], context.tags['1']]  =>  [null, null, null, "b"]
    [null == null, null == 0, null == '', null == false, null != 0]  =>  [true, false, false, false, true]
    [null < 1, null > 1, null <= 1, 1 >= null, null < null]  =>  [false, false, false, false, false]
    [empty null, empty '', empty [], empty {}]  =>  [true, true, true, true]
    [empty 0, empty ' ', empty false, empty [null]]  =>  [false, false, false, false]
    [null or 'TRUE', !null, null ? 1 : 2, 'yes' and true]  =>  [true, true, 2, false]
    [false and 1 / 0, true or 1 / 0, true ? 1 : 1 / 0]  =>  [false, true, 1]
""")
def test_null_and_emptiness_follow_the_rules(text, expected):
    check(text, expected)


@values(r"""
    {'a': [1, .5], 2: null}  =>  {"a": [1, 0.5], "2": null}
    {1, 2, 1}  =>  [1, 2]
    'it\'s ' += "\"\\"  =>  "it's \"\\"
    ((a, b) -> a - b)(5, 3) + (() -> 1)()  =>  3
    add = a -> b -> a + b; add(1)(2)  =>  3
    fact = n -> n < 2 ? 1 : n * fact(n - 1); fact(10)  =>  3628800
    größe = 2; notes = 1; emptyish = 1; order = 1; größe + notes + emptyish + order  =>  5
    [context.नाम, context.map.empty, context.div]  =>  ["x", null, null]
""")
def test_literals_lambdas_and_names(text, expected):
    check(text, expected)


@values(r"""
    [context.name.startsWith('Ada'), 'ab'.endsWith('a'), 'a7'.contains(7)]  =>  [true, false, true]
    context.name.toLowerCase().substring(4, 8).toUpperCase().concat('!')  =>  "LOVE!"
    [' a '.trim(), ' a '.strip(), ' a'.stripLeading(), 'a '.stripTrailing()]  =>  ["a", "a", "a", "a"]
    ['abab'.indexOf('b'), 'abab'.indexOf('b', 2), 'abab'.lastIndexOf('ab')]  =>  [1, 3, 2]
    [''.isEmpty(), ' '.isBlank(), 'a'.equalsIgnoreCase('A'), '1'.equals(1)]  =>  [true, true, true, false]
    ['a'.compareTo('c'), 'abc'.charAt(1), 'ab'.repeat(2), 'a.b'.replace('.', '')]  =>  [-2, "b", "abab", "ab"]
    ['a1'.matches('[a-z]\\d'), 'a1'.matches('\d'), 'É'.matches('\p{Lu}')]  =>  [true, false, true]
    'a-b c-d'.replaceAll('(\w)-(?<z>\w)', '${z}\$$1')  =>  "b$a d$c"
    'aa'.replaceFirst('a', 'b')  =>  "ba"
    ['a,b,,'.split(','), 'a,b,'.split('(,)', -1)]  =>  [["a", "b"], ["a", "b", ""]]
    ['a,b,c'.split(',', 2), 'ab'.split(''), ''.split(',')]  =>  [["a", "b,c"], ["a", "b"], [""]]
    [context.tags.size(), context.tags.get(0), [1].contains(true), [1].indexOf(1.0)]  =>  [2, "a", false, 0]
    [[1, 2].containsAll([2]), [1, 2, 3].subList(1, 2), [].isEmpty()]  =>  [true, [2], true]
    m = {'e': null}; [m.containsKey('e'), m.containsValue(2), m.getOrDefault('z', 0)]  =>  [true, false, 0]
    m = {'k': 1}; [m.keySet(), m.values(), m.entrySet()]  =>  [["k"], [1], [{"key": "k", "value": 1}]]
    context.items.stream().filter(i -> i.price > 1).map(i -> i.price).sorted().toList()  =>  [2, 3]
    [1, 3, 2].stream().sorted((a, b) -> b - a).skip(1).limit(1).toList()  =>  [2]
    [[1, 2], [2, 3]].stream().flatMap(x -> x.stream()).distinct().substream(1).toArray()  =>  [2, 3]
    s = [1, 2].stream(); [s.anyMatch(x -> x > 1), s.allMatch(x -> x > 1)]  =>  [true, false]
    s = [1, 2].stream(); [s.noneMatch(x -> x > 2).get(), s.count(), s.sum()]  =>  [true, 2, 3]
    s = [1, 2].stream(); [s.min().get(), s.max().get(), s.average().get()]  =>  [1, 2, 1.5]
    s = [1, 2].stream(); [s.reduce((a, b) -> a + b).get(), s.reduce(4, (a, b) -> a * b)]  =>  [3, 8]
    o = [].stream().findFirst(); [o.isPresent(), o.orElse(1), o.orElseGet(() -> 2)]  =>  [false, 1, 2]
    [Math.abs(-2), Math.min(1, '2'), Math.round(2.5), Math.round(-2.5)]  =>  [2, 1, 3, -2]
    [Math.floor(1.5), Math.pow(2, 3), Math.floorMod(-1, 3), Math.PI > 3]  =>  [1.0, 8.0, 2, true]
    [(2.9).intValue(), context.n.toString()]  =>  [2, "7"]
""")
def test_methods_have_javas_meanings(text, expected):
    check(text, expected)


@values("""
    'abc' > 1  =>  the text 'abc' is not a number
    'abc' == 1  =>  the text 'abc' is not a number
    'a' + 'b'  =>  is not a number
    'nan' + 1  =>  is not a number
    1 and true  =>  the number 1 is not true or false
    [1] < [2]  =>  have no order
    approved  =>  'approved' is not a variable; the variables here are context
    event.type  =>  'event' is not a variable
    1 / 0  =>  divides by zero
    1e308 * 10  =>  out of range
    4294967296 * 4294967296  =>  out of range
    Math.sqrt(-1)  =>  cannot be evaluated
    context.name.startswith('A')  =>  Did you mean 'startsWith'?
    context.name.length  =>  has no property 'length'
    context.tags.length  =>  such as size()
    'a'.substring(2)  =>  whose length is 1
    'a'.length(1)  =>  takes 0 arguments, not 1
    'a'.matches('(')  =>  is not valid
    'a'.replaceAll('a', '$2')  =>  names a group
    [].stream().max().get()  =>  orElse
    x -> x  =>  a lambda is not data
    [context.tags.stream()]  =>  toList()
    1 + * 2  =>  unexpected '*' at column 5
    1 andy  =>  at column 3
    1 + and  =>  unexpected 'and' at column 5
    context.n = 1  =>  Compare with ==
    context = 1  =>  'context' cannot be assigned
    ${context.n}  =>  without ${
    99999999999999999999999  =>  out of range at column 1
""")
def test_errors_name_the_expression_and_the_cause(text, expected):
    with pytest.raises(ExpressionError) as caught:
        evaluate(text, context=CONTEXT)
    assert repr(text) in str(caught.value)
    assert expected in str(caught.value)


@pytest.mark.parametrize(
    "text", ["''.__class__", "context.name.format(1)", "context.tags.append(1)", "context.clear()", "Math.os"]
)
def test_python_attributes_are_out_of_reach(text):
    with pytest.raises(ExpressionError):
        evaluate(text, context=CONTEXT)


def test_variables_are_never_changed_and_results_are_copies():
    variables = {"context": copy.deepcopy(CONTEXT)}
    compile_expression("x = context.items.stream().sorted((a, b) -> a.price - b.price); context.tags")(
        variables
    ).append("c")
    assert variables == {"context": CONTEXT}


def test_any_mapping_can_be_a_variable():
    context = ChainMap({"a": 1}, {"a": 0, "b": 2})
    result = evaluate("[context, context.a + context['b'], context.size(), empty context]", context=context)
    assert json.dumps(result) == '[{"a": 1, "b": 2}, 3, 2, false]'


def test_only_boolean_true_and_blank_hold():
    holding = [t for t in ["", "true", "1", "'true'", "null", "[true]"] if compile_expression(t).holds({})]
    assert holding == ["", "true"]


def test_names_are_the_free_variables():
    text = "t = limit; f = x -> f(x) + t; context.a.stream().map(y -> Math.abs(y) + z).count() + y"
    assert compile_expression(text).names == {"limit", "context", "z", "y"}


def test_text_and_keys():
    assert [as_text(v) for v in (None, True, 7, 7.5, "a", {"a": [1]})] == [
        *("", "true", "7", "7.5", "a", '{"a":[1]}')
    ]
    assert [as_key(v) for v in (7, 7.0, "7", "007", False, None)] == ["7", "7", "7", "007", "false", None]
    assert as_key({"a": 1, "b": 2}) == as_key({"b": 2, "a": 1})


@pytest.mark.parametrize(
    ("text", "rendered", "errors"),
    [
        ("n is ${context.n}, $5 {x}", "n is 7, $5 {x}", 0),
        ("${ {'a': {'b': '}'}}.a.b }!", "}!", 0),
        (r"\${context.n} ${'it\'s'}", "${context.n} it's", 0),
        ("[${context.missing}${1 / 0}${x -> x}]${context.n > 1}", "[]true", 0),
        ("[${1 +}${}]${context.tags}", '[]["a","b"]', 2),
        ("${1} ${context.n", "1 ${context.n", 1),
    ],
)
def test_templates(text, rendered, errors):
    template = compile_template(text)
    assert (template({"context": CONTEXT}), len(template.errors)) == (rendered, errors)


def test_threads_can_compile_and_evaluate_at_once():
    def total(n):
        return evaluate(f"k = {n}; [1, 2].stream().map(x -> x * k).sum()")

    with ThreadPoolExecutor(4) as pool:
        assert list(pool.map(total, range(400))) == [3 * n for n in range(400)]


def test_the_parser_is_not_imported_until_it_is_needed():
    code = "import sys, axiom_nb.expressions; assert not {'lark', 'regex'} & set(sys.modules)"
    subprocess.run([sys.executable, "-c", code], check=True)
