"""Recognising a package's statements that do something only the first time. See `hooks.flags` and `hooks.memos`."""

from __future__ import annotations

import ast
from collections.abc import Callable, Set

from tenfold._src.staging.conversion.syntax import hook, load, placed, used_names


def recognise(node: ast.If, local: Set[str], is_staged: bool) -> Callable[[list[ast.stmt]], ast.stmt] | None:
    """For such a statement, what puts its converted form inside the hooks. `local` has its function's variables."""

    def within(manager: ast.expr, body: list[ast.stmt]) -> ast.stmt:
        return placed(ast.With([ast.withitem(manager)], body), node)

    if (flag := _flag_set_by(node)) and flag[0] in local:
        return lambda body: within(hook("setting_flag", load(flag[0]), flag[1]), body)
    if not (is_staged and _fills_a_memo(node)) or vars(node)["assigned"] & vars(node)["live"]:
        return None
    (target,) = node.body[-1].targets  # type: ignore[attr-defined]
    arguments = used_names(node.body) & local - vars(node)["assigned"] - used_names([target])
    # An entry of a dictionary is told from the others by its key.
    uses_arguments = bool(arguments) and isinstance(target, ast.Attribute)
    if (kept := _attribute_tested_and_set(node)) is None or kept[0] not in local:
        return lambda body: within(hook("filling_memo", uses_arguments), body)

    def unless_known(body: list[ast.stmt]) -> ast.stmt:
        filling = within(hook("filling_memo", uses_arguments, load(kept[0]), kept[1]), body)
        return placed(ast.If(hook("lacks_memo", load(kept[0]), kept[1]), [filling], []), node)

    return unless_known


def _flag_set_by(node: ast.If) -> tuple[str, str] | None:
    """The two names in a statement of the form `if not owner.flag: owner.flag = True`."""
    match node:
        case ast.If(
            ast.UnaryOp(ast.Not(), ast.Attribute(ast.Name(owner), flag)),
            [ast.Assign([ast.Attribute(ast.Name(target), name)], ast.Constant(True))],
            [],
        ) if (owner, flag) == (target, name):
            return owner, flag
    return None


def _fills_a_memo(node: ast.If) -> bool:
    """Whether the statement tests for something being absent, and then stores to a private attribute or into one."""
    match node:
        case ast.If(test, [*_, ast.Assign([ast.Attribute(_, name) | ast.Subscript(ast.Attribute(_, name))])], []):
            return name.startswith("_") and _tests_absence(test)
    return False


def _attribute_tested_and_set(node: ast.If) -> tuple[str, str] | None:
    """The two names in `if not hasattr(owner, "name"): ...; owner.name = ...`, of which the second may be mangled."""
    match node:
        case ast.If(
            ast.UnaryOp(ast.Not(), ast.Call(ast.Name("hasattr"), [ast.Name(owner), ast.Constant(str(tested))])),
            [*_, ast.Assign([ast.Attribute(ast.Name(target), name)])],
        ) if owner == target and name.endswith(tested):
            return owner, name
    return None


def _tests_absence(test: ast.expr) -> bool:
    match test:
        case ast.BoolOp(ast.Or(), operands):
            return all(map(_tests_absence, operands))
        case (
            ast.UnaryOp(ast.Not(), ast.Attribute() | ast.Call(ast.Name("hasattr" | "getattr")))
            | ast.Compare(ast.Attribute() | ast.Call(ast.Name("getattr")), [ast.Is()], [ast.Constant(None)])
            | ast.Compare(_, [ast.NotIn()], [ast.Attribute()])
        ):
            return True
    return False
