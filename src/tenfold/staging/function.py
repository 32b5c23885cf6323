"""A first `function`: tensors in, a nest of tensors out."""

from tenfold.core import nest
from tenfold.core.conversion import convert_to_tensor
from tenfold.core.tensor import Operand
from tenfold.ops.loop import Turn, ensure_even, loop
from tenfold.ops.replay import trace
from tenfold.ops.shaping import shape
from tenfold.transforms.call import GraphFunction


class Concrete:
    def __init__(self, f, specs, jit):
        def flat(*inputs):
            self.structured_outputs = f(*inputs)
            return [convert_to_tensor(t) for t in nest.flatten(self.structured_outputs) if t is not None]

        self.graph = trace("f", flat, [Operand(s.dtype, s.shape._dims) for s in specs])
        self.function = GraphFunction(self.graph, jit)

    def __call__(self, *args):
        found = iter(self.function([*args, *self.graph.captured]))
        return nest.map_structure(lambda t: None if t is None else next(found), self.structured_outputs)


class function:
    def __init__(self, f, autograph=True, jit_compile=False):
        self.f, self.jit = f, jit_compile

    def get_concrete_function(self, *specs):
        return Concrete(self.f, specs, self.jit)

    def __call__(self, *args):
        return self.get_concrete_function(*args)(*args)


def vectorized_map(fn, elems):
    rows, seen = nest.flatten(elems), []

    def turn(index, state, slices):
        seen[:] = [fn(nest.pack_sequence_as(elems, slices))]
        return Turn([], nest.flatten(seen[0]))

    done = loop(turn, [], limit=shape(rows[0])[0], rows=rows, parallel=True)
    return nest.pack_sequence_as(seen[0], [ensure_even(x) for x in done.stacked])
