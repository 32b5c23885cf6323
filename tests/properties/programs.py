"""Random programs for the property tests, written out as Python source so that conversion is tested too."""

import itertools
import linecache
import random

_numbers = itertools.count()


def define(source, **names):
    """Run `source` as a module whose text can be found again, as a notebook's cell can."""
    filename = f"<program {next(_numbers)}>"
    linecache.cache[filename] = len(source), None, source.splitlines(keepends=True), filename
    namespace = {"__name__": "__main__", **names}
    exec(compile(source, filename, "exec"), namespace)
    return namespace


def indented(lines):
    return [f"    {line}" for line in lines]


class TensorProgram:
    """`program(x, n)`: ops, branches, loops and variables on float64 vectors of length 3, nested in any order."""

    NAMES = "abc"

    def __init__(self, seed, writes):
        self.random, self.writes = random.Random(seed), writes
        self.fresh = (f"t{number}" for number in itertools.count())
        start = ["a, b, c = x, x * weight, tf.reverse(x, [0]) + 0.5"]
        body = [*start, *self.block(2, 4), "return a + b * c + weight"]
        self.source = "\n".join(["def program(x, n):", *indented(body)]) + "\n"

    def value(self, depth=1):
        pick = self.random.choice
        if depth == 0:
            return pick([*self.NAMES, *self.NAMES, "x", "weight"])
        x, y = self.value(depth - 1), self.value(depth - 1)
        return pick(
            [
                f"tf.tanh({x} + {y})",
                f"tf.sin({x}) * tf.cos({y})",
                f"tf.maximum({x}, 0.3 * {y} + 0.01)",
                f"0.5 * {x} - tf.reduce_mean({y})",
                f"tf.concat([{x}[1:], {y}[:1]], 0)",
                f"tf.gather({x}, [2, 2, 0]) * tf.sigmoid({y}[n % 3])",
                f"tf.nn.softmax({x}) + tf.stop_gradient(total)",
                f"tf.reduce_sum(tf.boolean_mask({x}, {y} > 0.1)) * tf.tanh({y})",
            ]
        )

    def test(self):
        return self.random.choice(
            [f"tf.reduce_sum({self.value(0)}) > 0.37", "n % 2 == 0", f"{self.value(0)}[1] < 0.21"]
        )

    def block(self, depth, most=2):
        return [line for _ in range(self.random.randint(1, most)) for line in self.statement(depth)]

    def statement(self, depth):
        name, other = self.random.sample(self.NAMES, 2)
        simple = [[f"{name} = {self.value()}"]] * 2 + [[f"total.assign_add(0.1 * tf.tanh({name}))"]] * self.writes
        if depth == 0:
            return self.random.choice(simple)
        t, u = next(self.fresh), next(self.fresh)
        inner = indented(self.block(depth - 1))
        rows = f"tf.stack([{name}, {other}])"
        # A function's body works on copies of the names, which it takes as defaults.
        function = [f"def {t}({name}, {u}=None, {', '.join(f'{n}={n}' for n in self.NAMES if n != name)}):", *inner]
        return self.random.choice(
            [
                *simple,
                [f"if {self.test()}:", *inner, "else:", *indented(self.block(depth - 1))],
                [f"if {self.test()}:", *inner],
                [f"for {t} in tf.range(n):", *inner, f"    {name} = {name} * 0.9 + x[{t} % 3]"],
                [f"for {t} in tf.range(3):", *inner, f"    if {self.test()}:", "        break"],
                [f"{t} = tf.reduce_sum(tf.abs(tf.tanh({name})))", f"while {t} < 3.1:", *inner, f"    {t} += 1.3"],
                [*function, "    return a - b + c", f"{name} = tf.reduce_mean(tf.vectorized_map({t}, {rows}), 0)"],
                [*function, "    return a * b - c", f"{name} = tf.map_fn({t}, {rows})[-1]"],
                [
                    *function,
                    f"    return tf.tanh(a + b * c + {u})",
                    f"{name} = tf.scan({t}, {rows}, x, reverse=True)[0]",
                ],
                [
                    f"{u} = tf.TensorArray(tf.float64, size=n + 1, clear_after_read=False).write(0, {name})",
                    f"for {t} in tf.range(n):",
                    *inner,
                    f"    {u} = {u}.write({t} + 1, tf.sin({u}.read({t}) + {other}))",
                    f"{name} = tf.reduce_mean({u}.stack(), 0)",
                ],
            ]
        )


class PythonProgram:
    """`program(x, state)`: nested branches and loops with early exits, stores, and reads of changing globals."""

    def __init__(self, seed):
        self.random = random.Random(seed)
        self.fresh = (f"t{number}" for number in itertools.count())
        body = [
            "global calls",
            "calls += 1",
            "a, b, count = x, x * 0.5 + scale, 0",
            *self.block(3, False, 4),
            "return a + b, count",
        ]
        self.source = "\n".join(["def program(x, state):", *indented(body)]) + "\n"

    def value(self):
        x, y = self.random.choices(["a", "b", "x", "state.kept", "table['entry']"], k=2)
        return self.random.choice(
            [
                f"tf.sin({x}) + {y} * 0.5",
                f"tf.tanh({x} * scale)",
                f"{x} if {self.test(0)} else -{y}",
                f"max({x}, {y}) - 0.25 * count",
                f"tf.cos({x} + state.hits + calls)",
            ]
        )

    def test(self, depth=1):
        x, y = self.random.choices("abx", k=2)
        tests = [
            f"{x} > 0.13",
            f"-0.71 < {x} < {y} + 0.4",
            "flag",
            "count % 2 == 0",
            "calls % 3 == 0",
            "state.best is None",
        ]
        if depth:
            tests += [f"{self.test(0)} and not {self.test(0)}", f"{self.test(0)} or {self.test(0)}"]
        return self.random.choice(tests)

    def block(self, depth, in_loop, most=2):
        return [line for _ in range(self.random.randint(1, most)) for line in self.statement(depth, in_loop)]

    def statement(self, depth, in_loop):
        exits = ["return b, count + 10", *(["break", "continue"] * in_loop)]
        simple = [
            [f"{self.random.choice(['a', 'b', 'state.kept', 'state.best'])} = {self.value()}"],
            [f"table['entry'] = {self.value()}"],
            [f"state.log.append({self.value()})"],
            [self.random.choice(["count += 1", "state.hits += 1", "seen.assign_add(1)"])],
            [f"if {self.test()}:", f"    {self.random.choice(exits)}"],
        ]
        if depth == 0:
            return self.random.choice(simple)
        t = next(self.fresh)
        turn = indented(self.block(depth - 1, True))
        otherwise = self.random.choice([[], ["else:", *indented(self.block(depth - 1, in_loop))]])
        return self.random.choice(
            [
                self.random.choice(simple),
                [f"if {self.test()}:", *indented(self.block(depth - 1, in_loop)), *otherwise],
                [f"for {t} in tf.range(tf.cast(abs(x) * 2, tf.int32)):", *turn, *otherwise],
                [f"for {t} in range(2):", *turn, *otherwise],
                [f"{t} = x", f"while {t} < 1:", f"    {t} += 0.9", *turn, *otherwise],
            ]
        )
