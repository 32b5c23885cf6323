"""A graph is untrusted. What is wrong with it is said quickly, with the node."""

import random
from pathlib import Path

import numpy as np
import pytest

import tenfold as tf
from tenfold._src.tf_ops.importing.graphs import ImportedGraph
from tenfold._src.wire.graph_protos import GraphDef

FLOAT = {"type": "DT_FLOAT"}
X = {"name": "x", "op": "Placeholder", "attr": {"dtype": FLOAT}}


def node(name, op, *inputs, **attributes):
    return {"name": name, "op": op, "input": inputs, "attr": {"T": FLOAT, **attributes}}


def constant(name, size):
    tensor = {"dtype": "DT_FLOAT", "tensor_shape": {"dim": [{"size": size}]}, "float_val": [1]}
    return node(name, "Const", dtype=FLOAT, value={"tensor": tensor})


def function(name, *nodes, result):
    signature = {"name": name, "input_arg": [{"name": "a", **FLOAT}], "output_arg": [{"name": "b", **FLOAT}]}
    return {"signature": signature, "node_def": nodes, "ret": {"b": result}}


def run(*nodes, functions=()):
    graph = ImportedGraph(GraphDef(node=[X, *nodes], library={"function": functions}))
    return graph.run({"x": tf.constant(2.0)}, ["y"])[0]


def chain(depth, calls):
    """Functions of which each calls the one before so many times."""
    functions = [function("f0", node("n", "Neg", "a"), result="n:y:0")]
    for level in range(1, depth + 1):
        nodes = [node(f"c{i}", f"f{level - 1}", f"c{i - 1}:b:0" if i else "a") for i in range(calls)]
        functions.append(function(f"f{level}", *nodes, result=f"c{calls - 1}:b:0"))
    return functions


@pytest.mark.parametrize(
    ("nodes", "message"),
    [
        ([node("y", "Neg", "z"), node("z", "Neg", "y")], "cycle.*`y`"),
        ([node("y", "Neg", "x", "^y")], "cycle"),
        ([node("y", "Neg", "z")], "`y`.*input `z`.*no such node"),
        ([node("n", "Neg", "x"), node("y", "Neg", "n:1")], "`n` has no output 1"),
        ([node("y", "Neg", "x"), node("y", "Neg", "x")], "name of an earlier node"),
        ([node("y", "Neg", "x", "x")], "2 tensors where 1"),
        ([node("y", "Cast", "x")], "`y`.*lacks the attribute"),
        ([node("y", "LeakyRelu", "x", alpha={"s": b"half"})], "`alpha` of the node `y`"),
        ([node("y", "Unpack", "x", num={"i": 2**40})], "`num`.*from 0 to"),
        ([constant("y", 2**40)], "`value` of the node `y`.*fill over"),
        ([node("y", "Exit", "x")], "outside any loop"),
        ([node("e", "Enter", "x", frame_name={"s": b"f"}), node("y", "Exit", "e")], "one `LoopCond`"),
    ],
)
def test_a_damaged_graph_is_refused(nodes, message):
    with pytest.raises(tf.errors.InvalidArgumentError, match=message):
        run(*nodes)


@pytest.mark.parametrize(
    ("functions", "message"),
    [
        ([function("f0", node("c", "f0", "a"), result="c:b:0")], "`f0` calls itself"),
        ([function("f0", node("n", "Neg", "a"), result="n:z:0")], "no output `n:z:0`"),
        ([function("f0", result="n:y:0")], "no such node"),
        (chain(2000, 1), "nested over 40 deep"),
        (chain(30, 2), "over 1000000 nodes"),
    ],
)
def test_a_damaged_function_is_refused(functions, message):
    with pytest.raises(ValueError, match=message):
        run(node("y", functions[-1]["signature"]["name"], "x"), functions=functions)


def test_graphs_within_the_limits_run():
    assert tf.function(lambda: run(node("y", "f39", "x"), functions=chain(39, 1)))() == -2
    backwards = [node(f"n{i}", "Neg", f"n{i + 1}") for i in range(3000)]
    assert run(node("y", "Identity", "n0"), *backwards, node("n3000", "Neg", "x")) == -2


def test_all_missing_ops_are_named_before_anything_runs():
    functions = [function("f", node("n", "InAFunction", "a"), node("unused", "Unused", "a"), result="n:y:0")]
    nodes = [node("fails", "Placeholder", dtype=FLOAT), node("c", "f", "fails"), node("y", "Outside", "c")]
    with pytest.raises(tf.errors.NotFoundError, match=r"have: InAFunction, Outside\.") as caught:
        run(*nodes, node("other", "Other"), functions=functions)
    assert isinstance(caught.value, tf.errors.UnimplementedError)


@pytest.mark.parametrize("stage", [lambda function: function, tf.function])
def test_an_error_of_the_run_names_the_node_and_its_function(stage):
    check = node("check", "CheckNumerics", "a", message={"s": b"bad"})
    graph = ImportedGraph(
        GraphDef(node=[X, node("y", "f", "x")], library={"function": [function("f", check, result="check:output:0")]})
    )
    with pytest.raises(tf.errors.InvalidArgumentError, match=r"node `check` \(CheckNumerics\) of the function `f`"):
        stage(lambda x: graph.run({"x": x}, ["y"]))(tf.constant(np.nan))


def mutate(graph_def, chance):
    nodes = chance.choice([graph_def.node, *(each.node_def for each in graph_def.library.function)])
    victim, other = chance.choice(nodes), chance.choice(nodes)
    match chance.randrange(5):
        case 0:
            victim.op = other.op
        case 1 if victim.input and other.input:
            victim.input[chance.randrange(len(victim.input))] = chance.choice(other.input)
        case 2 if victim.attr and other.attr:
            victim.attr[chance.choice(sorted(victim.attr))].CopyFrom(other.attr[chance.choice(sorted(other.attr))])
        case 3:
            victim.input.append(f"^{other.name}")
        case _:
            del victim.input[-1:]


def trace_mutant(data, seed):
    """Whether it is refused. Tracing runs no loop, so it ends whatever the conditions have become."""
    chance, graph_def = random.Random(seed), GraphDef.FromString(data)
    for _ in range(chance.randint(1, 3)):
        mutate(graph_def, chance)
    staged = tf.function(lambda x, n: ImportedGraph(graph_def).run({"x": x, "n": n}, ["y", "dx"]) and None)
    try:
        staged.get_concrete_function(tf.TensorSpec([None, 3]), tf.TensorSpec([], tf.int32))
    except tf.errors.OpError:
        return True
    return False


@pytest.mark.parametrize("name", ["nested_cond_1", "cond_in_loop_1", "recurrent_1", "cond_in_loop_2", "recurrent_2"])
def test_a_mutated_graph_gives_only_the_errors_of_ops(name):
    with np.load(Path(__file__).parent / "frozen/graphs.npz") as recorded:
        data = recorded[f"{name}/graph"].tobytes()
    assert sum(trace_mutant(data, seed) for seed in range(12)) > 2
