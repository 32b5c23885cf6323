"""Small programs: each way for a Python value to depend on a tensor, with each thing that Python does to one.

`python -m staging.stand_in_grid [PATTERN]`, from `tests`, runs the grid and lists where staged differs from eager.
"""

import itertools
import re
import sys
import warnings

import numpy as np
from properties.programs import define

import tenfold as tf

PRELUDE = """
import bisect, collections, copy, dataclasses, enum, fractions, functools, heapq, itertools, json, math, operator
import os.path, pickle, re, statistics, string, textwrap, types
import numpy as np
import tenfold as tf

Pair = collections.namedtuple("Pair", "a b")
Level = enum.IntEnum("Level", "LOW MIDDLE HIGH")

@dataclasses.dataclass
class Box:
    item: object

@functools.singledispatch
def named(value):
    return "other"
for kind in (bool, int, float, str, list, dict):
    named.register(kind, lambda value, kind=kind: kind.__name__)

def attempt(function, kind):
    try:
        return function()
    except kind:
        return "caught"

outside = types.SimpleNamespace(calls=0)
"""

# Each sets `v` from the tensor `x`.
NUMBERS = {
    "count": "v = 0\nfor _ in tf.range(x): v += 1",
    "chosen_int": "v = 2 if x > 1 else 0",
    "chosen_float": "v = 2.5 if x > 1 else -1.0",
    "chosen_bool": "v = True if x > 1 else False",
    "changing_int": "outside.calls += 1\nv = outside.calls % 3",
    "changing_float": "outside.calls += 1\nv = outside.calls / 2",
}
TEXTS = {
    "chosen_text": "v = 'a2' if x > 1 else 'b 1'",
    "made_text": "v = f'a{int(x)}'",
}
LISTS = {
    "chosen_list": "first, second = [1, 2], [3]\nv = first if x > 1 else second",
    "grown_list": "v = [1]\nfor i in range(x): v.append(i + 2)",
    "maybe_longer": "v = [1]\nif x > 1: v.append(2)",
}
MAPPINGS = {
    f"maybe_in_{name}": f"v = {empty}\nv['b'] = 1\nif x > 1: v['a'] = 2"
    for name, empty in {
        "dict": "{}",
        "counter": "collections.Counter()",
        "defaultdict": "collections.defaultdict(int)",
        "ordered": "collections.OrderedDict()",
    }.items()
} | {"maybe_deleted": "v = {'a': 2, 'b': 1}\nif x > 1: del v['a']"}
OBJECTS = {"maybe_attribute": "v = types.SimpleNamespace(b=1)\nif x > 1: v.a = 2"}
OTHERS = {
    "none_or_number": "v = None if x > 1 else 1",
    "chosen_enum": "v = Level.HIGH if x > 1 else Level.LOW",
    "chosen_tuple": "v = ('a', 1) if x > 1 else ('b',)",
}

# Each is an expression of `v`, or statements that set `r`. They are separated by ` | ` or by lines.
OF_ANY = """
v | bool(v) | not v | v is None | v == None | v == 1 | v != 'a2' | v == [1, 2] | [v] == [2] | (v,) == ('a2',)
type(v).__name__ | v.__class__.__name__ | type(v) == str | isinstance(v, (int, str, list)) | named(v) | callable(v)
str(v) | repr(v) | f'{v}' | '%s' % (v,) | '{}'.format(v) | str([v]) | json.dumps(v) | json.dumps({'k': [v]})
copy.copy(v) | copy.deepcopy(v) | copy.deepcopy([v]) | pickle.loads(pickle.dumps(v)) | np.isscalar(v) | np.shape(v)
np.array([v]).tolist() | Box(v) | Box(v) == Box(2) | Pair(v, 0) | dataclasses.asdict(Box(v)) | len(tf.nest.flatten(v))
v in [2, 'a2', None] | v in {2, 'a2'} | v in {2: 0, 'a2': 1} | [2, 'a2', 2].count(v) | [0, 1, 2, 'a2'].index(v)
{2: 'p', 'a2': 'q'}[v] | {2: 'p', 'a2': 'q'}.get(v) | {2: 'p', 'a2': 'q'}.pop(v, 0)
{(2, 0): 1, ('a2', 0): 2}.get((v, 0)) | collections.Counter([2, 'a2'])[v] | collections.defaultdict(list)[v] | {v: 1}
{v} | len({v, 2, 'a2'}) | dict.fromkeys([v]) | collections.Counter([v, 2, 'a2']).most_common(1) | hasattr(v, '__len__')
hasattr(v, 'real') | hash(v) == hash(2) | r = {}; r[v] = 1 | r = {2: 0}; r.setdefault(v, 1)
r = {2, 'a2'}; r.discard(v) | r = set(); r.add(v) | r = [2, 'a2', 0, 1]; r.remove(v)
r = collections.defaultdict(int); r[v] += 1 | r = {2: 0, 'a2': 0}; del r[v]
r = collections.OrderedDict({2: 0, 'a2': 0, 7: 0}); r.move_to_end(v) | operator.eq(v, 2) | operator.not_(v)
attempt(lambda: v + 1, TypeError) | attempt(lambda: {2: 0, 'a2': 1}[v], KeyError)
"""
OF_NUMBERS = """
-v | +v | abs(v) | v + 1 | 1 - v | v * 2.5 | v / 2 | v // 2 | v % 2 | v ** 2 | 2 ** v | v ** -1 | 3 // v | divmod(v, 2)
v << 1 | v & 1 | v ^ True | v < 2 | 0 < v <= 2 | v == Level.MIDDLE | v + Level.LOW | v < 'a' | v + [1] | [1] * v
v * (1,) | 'ab' * v | v * fractions.Fraction(1, 2) | v.real | v.imag | v.conjugate() | v.bit_length() | v.is_integer()
v.as_integer_ratio() | int(v) | float(v) | complex(v) | round(v) | round(v, 1) | chr(97 + v) | bin(v) | math.floor(v)
math.trunc(v) | math.gcd(v, 4) | math.log(v + 2, 2) | math.isclose(v, 2) | math.prod([v, 2]) | pow(v, 2, 3)
float(min(v, 1)) | float(max([v, 1])) | sum([v, v]) | sorted([v, 1]) | statistics.mean([v, 1])
bisect.bisect([0, 1, 2], v) | [5, 6, 7][v] | (5, 6, 7)[-v] | 'abc'[v] | [5, 6, 7][:v]
float(np.array([5.0, 6.0, 7.0])[int(v)]) | range(5)[v] | v in range(2) | list(range(v)) | len(range(v))
list(itertools.repeat(0, v)) | list(enumerate('ab', v)) | Level(v + 1) | f'{v:5.1f}' | r = [5, 6, 7]; r[v] = 0
r = [5, 6, 7]; r.pop(v) | r = [5, 6]; r.insert(v, 0) | r = [1]; r *= v | r = v; r += 1 | float(np.sqrt(abs(v)))
functools.reduce(operator.mul, [v, 3]) | list(itertools.accumulate([v, 1])) | heapq.nlargest(1, [v, 1])
collections.Counter([1, 2, 2])[v] | collections.defaultdict(int, {2: 5})[v] | attempt(lambda: {2: 5}[v], KeyError)
attempt(lambda: [5][v], IndexError) | attempt(lambda: 1 / v, ZeroDivisionError)
attempt(lambda: math.log(v), ValueError) | float(v * np.float64(0.5)) | v * np.float64(0.5) * tf.ones([]) | str(Box(v))
str(types.SimpleNamespace(n=v))
"""
OF_TEXTS = """
v + 'x' | 'x' + v | v * 2 | v < 'a3' | 'a3' > v | v[0] | v[::-1] | len(v) | list(v) | '2' in v | v in 'xa2y' | v.upper()
v.split() | v.startswith('a2') | v.isalnum() | v.encode() | v.count('2') | v.center(6) | v.upper() == 'A2' | v + 1
'xa2'.endswith(v) | 'xa2'.replace(v, '-') | 'xa2y'.split(v) | 'a2xa'.strip(v) | 'xa2'.find(v) | '-'.join([v, v])
bool(re.match('a2', v)) | re.sub('2', '-', v) | os.path.join('d', v) | textwrap.indent(v, '>') | sorted([v, 'a15'])
string.Template('$t').substitute(t=v) | max(v, 'a15') | getattr(types.SimpleNamespace(a2=1), v, 0)
v.strip('a2') or 'empty' | tf.constant(v) | tf.strings.length(v) | dict(**{v: 1}) | b'x' + v.encode()
"""
OF_LISTS = """
len(v) | v[0] | v[-1] | v[1] | v[1:] | v[::-1] | v + [9] | [9] + v | v * 2 | v < [1, 3] | 2 in v | v.count(2)
v.index(1) | sum(v) | max(v) | sorted(v) | list(reversed(v)) | tuple(v) | set(v) | v.copy() | [*v, 0]
[each * 2 for each in v] | all(v) | list(enumerate(v)) | list(zip(v, 'abc')) | list(map(abs, v)) | dict(enumerate(v))
next(iter(v)) | ','.join(map(str, v)) | functools.reduce(operator.add, v) | math.prod(v) | float(statistics.mean(v))
list(itertools.chain(v, v)) | np.array(v).tolist() | tf.stack(v) | tf.nest.map_structure(lambda each: each + 1, v)
list(collections.deque(v, 1)) | r, *_ = v | r, _ = v | r = v; v += [9] | r = v; v *= 2 | r = v; v.append(9)
r = v; v.extend(v) | r = v; v.pop() | r = v; v.sort(reverse=True) | r = v; v.reverse() | r = v; v.clear()
r = v; v[0] = 9 | r = v; del v[0] | r = v; v.insert(0, 9) | r = v; heapq.heappush(v, 0)
r = copy.copy(v); r.append(9); r = r, v | r = list(v); r.append(9); r = r, v | r = [0]; r += v
"""
OF_MAPPINGS = """
v['a'] | v.get('a') | v.get('a', 7) | 'a' in v | 'a' in v.keys() | len(v) | list(v) | sorted(v.items())
sum(v.values()) | dict(v) | {**v} | v.copy() | v == {'b': 1} | v.keys() == {'b'} | set(v) | list(reversed(v)) | max(v)
next(iter(v)) | operator.contains(v, 'a') | operator.getitem(v, 'a') | attempt(lambda: v['a'], KeyError)
'{b}'.format(**v) | tuple(v) | (lambda **named: sorted(named))(**v) | {k: n for k, n in v.items()} | list(zip(v, 'pq'))
operator.or_(v, {}) | tf.nest.flatten(v) | r = v.pop('a'), v | r = v.pop('a', 7), v | r = v.popitem(), v
r = v.setdefault('a', 7), v['a'] | r = v; del v['a'] | r = v; v['a'] += 1 | r = v; v['a'] = 7; r = sorted(v)
r = v; v.clear() | r = v.update(a=7), v['a'] | r = {'a': 7}; r.update(v) | r = v; v['a']
r = v; v.pop('b'); r = bool(v) | r = 0\\nmatch v:\\n  case {'a': r}: pass | r = v; v['b'] = v.pop('b')
"""
OF_OBJECTS = """
v.a | v.a + 1 | getattr(v, 'a') | getattr(v, 'a', 7) | hasattr(v, 'a') | attempt(lambda: v.a, AttributeError)
dict(vars(v)) | 'a' in vars(v) | 'a' in dir(v) | v == types.SimpleNamespace(b=1) | operator.attrgetter('a')(v)
r = v; del v.a | r = v; v.a += 1 | r = 0\\nmatch v:\\n  case types.SimpleNamespace(a=r): pass
"""


def _uses(text):
    return [each.strip().replace("\\n", "\n") for each in re.split(r" \| |\n", text.strip())]


def programs():
    """Pairs of a name and the source of a function's body, which leaves its result in `r`."""
    families = [
        (NUMBERS, OF_NUMBERS),
        (TEXTS, OF_TEXTS),
        (LISTS, OF_LISTS),
        (MAPPINGS, OF_MAPPINGS),
        (OBJECTS, OF_OBJECTS),
        (OTHERS, "v"),
    ]
    for sources, uses in families:
        for (name, source), use in itertools.product(sources.items(), _uses(OF_ANY + uses.lstrip())):
            is_statement = re.match(r"r\b[^=(]* = ", use)
            yield f"{name}: {use}", f"{source}\n{use if is_statement else 'r = ' + use}"


def _described(value):
    if isinstance(value, tf.Tensor):
        return f"tensor {value.numpy()!r}"
    if isinstance(value, dict):
        return type(value).__name__, [(_described(key), _described(each)) for key, each in value.items()]
    if isinstance(value, list | tuple | set):
        items = map(_described, value)
        return type(value).__name__, sorted(items, key=repr) if isinstance(value, set) else list(items)
    return type(value).__name__, re.sub(r" at 0x\w+", "", repr(value))


def outcomes(body, stage):
    """What the calls keep or raise. There are enough of them for a number from outside to become an input."""
    lines = "".join(f"    {line}\n" for line in body.splitlines())
    names = define(f"{PRELUDE}\ndef program(x):\n{lines}    outside.result = r\n")
    sys.modules["__main__"].Level = names["Level"]  # for `pickle`
    program, found = stage(names["program"]), []
    for x in (2, 0, 1, 2, 0, 2, 1) if "outside" in body else (2, 0, 1):
        calls = names["outside"].calls
        try:
            program(tf.constant(x))
            found.append(_described(names["outside"].result))
        except Exception as error:
            found.append(next(kind for kind in type(error).__mro__ if not kind.__module__.endswith(".errors")))
        names["outside"].calls = calls + 1  # A call that raises makes no stores.
    return found


def difference(body):
    """`None`, or what the program gives eagerly and staged. It may fall back."""
    with warnings.catch_warnings(), np.errstate(all="ignore"):
        warnings.simplefilter("ignore")
        eager, staged = outcomes(body, lambda function: function), outcomes(body, tf.function)
    return next(((a, b) for a, b in zip(eager, staged, strict=True) if a != b), None)


if __name__ == "__main__":
    chosen = [(name, body) for name, body in programs() if re.search("".join(sys.argv[1:]), name)]
    differing = [(name, found) for name, body in chosen if (found := difference(body))]
    for name, (eager, staged) in differing:
        print(f"{name!r}: eagerly {eager}, staged {staged}")
    print(f"{len(differing)} of {len(chosen)} differ")
    sys.exit(bool(differing))
