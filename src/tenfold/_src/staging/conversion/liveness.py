"""Which variables a branch or loop assigns, and which of those are used afterwards. Only those are carried."""

from __future__ import annotations

import ast
from collections.abc import Sequence

from tenfold._src.staging.conversion.syntax import (
    FUNCTIONS,
    blocks_of,
    bound_names,
    parameter_names,
    used_names,
    walk,
)

_CLOSURES = (*FUNCTIONS, ast.ClassDef)


def captured_names(own: Sequence[ast.AST]) -> set[str]:
    """The names that the functions, classes and generators among a function's `own` nodes may use at any time."""
    names = set()
    for node in own:
        if isinstance(node, ast.GeneratorExp):
            # Its first iterable is evaluated at once.
            first, *others = node.generators
            names |= used_names([node.elt, first.target, *first.ifs, *others])
        elif isinstance(node, _CLOSURES):
            shared = {name for each in walk(node) if isinstance(each, ast.Nonlocal) for name in each.names}
            local = set()
            if isinstance(node, FUNCTIONS):
                local = {*parameter_names(node.args), *(bound_names(node.body) if isinstance(node.body, list) else ())}
            names |= (used_names([node]) - local) | shared
    return names


def annotate(function: ast.FunctionDef, captured: set[str]) -> None:
    """Give each `if`, `while` and `for` of the function the attributes `assigned` and `live`."""
    _live_before(function.body, set(), captured)


def _assigned(nodes: Sequence[ast.AST]) -> set[str]:
    """`bound_names`, without going again through the branches, which have been annotated."""
    names = bound_names([node.test if isinstance(node, ast.If) else node for node in nodes])
    return names.union(*(vars(node)["assigned"] for node in nodes if isinstance(node, ast.If)))


def _live_before(statements: Sequence[ast.stmt], live: set[str], always: set[str]) -> set[str]:
    for statement in reversed(statements):
        live = _live_before_statement(statement, live, always)
    return live


def _live_before_statement(node: ast.stmt, after: set[str], always: set[str]) -> set[str]:
    if isinstance(node, ast.If):
        inside = _live_before(node.body, after, always) | _live_before(node.orelse, after, always)
        vars(node).update(assigned=_assigned([*node.body, *node.orelse]), live=after | always)
        return used_names([node.test]) | inside
    if isinstance(node, ast.While | ast.For):
        return _live_before_loop(node, after, always)
    if isinstance(node, ast.Try | ast.TryStar):
        # An exception can go from anywhere in the body to any handler.
        always = always | after | used_names([*node.handlers, *node.finalbody])
        after = _live_before(node.orelse, after | always, always)
    if isinstance(node, ast.With):
        inside = _live_before(node.body, after, always)
        targets = [item.optional_vars for item in node.items if item.optional_vars]
        return (inside - bound_names(targets)) | used_names(node.items)
    if blocks := blocks_of(node):
        inside = set().union(*(_live_before(block, after, always) for block in blocks))
        return (
            after
            | inside
            | used_names([getattr(node, "subject", None), *(c.pattern for c in getattr(node, "cases", ()))])
        )
    if isinstance(node, ast.AugAssign):
        return after | used_names([node]) | bound_names([node.target])
    overwritten: Sequence[ast.AST] = (
        node.targets if isinstance(node, ast.Assign) else [node] if isinstance(node, ast.FunctionDef) else []
    )
    return (after - bound_names(overwritten)) | used_names([node])


def _live_before_loop(node: ast.While | ast.For, after: set[str], always: set[str]) -> set[str]:
    after = _live_before(node.orelse, after, always) | after
    if isinstance(node, ast.While):
        header, targets, at_top = [node.test], set(), after | used_names([node.test])
    else:
        stop = {node.stop} if hasattr(node, "stop") else set()
        header, targets, at_top = [node.target], bound_names([node.target]), after | stop | used_names([node.target])
    # What an iteration reads does not depend on what follows it, so two passes reach the fixed point.
    at_top |= _live_before(node.body, at_top, always) - targets
    inside = _live_before(node.body, at_top, always)
    vars(node).update(assigned=_assigned([*header, *node.body]), live=at_top | always)
    # A loop over Python values may turn into branches, after each of which the target is assigned anew.
    return at_top | (inside - targets) | used_names([getattr(node, "iter", None)])
