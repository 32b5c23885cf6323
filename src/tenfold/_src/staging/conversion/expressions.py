"""The last pass, for expressions: each read, write, call and operator becomes a call of a hook."""

from __future__ import annotations

import ast
import dataclasses
import itertools
from collections.abc import Sequence
from typing import Any, TypeAlias

from tenfold._src.staging.conversion.syntax import (
    GLOBALS,
    HOOKS,
    PREFIX,
    Transformer,
    bound_names,
    closure_over,
    contains,
    hook,
    load,
    parameter_names,
    placed,
    suspends,
    thunk,
)

# These inspect their caller's frame, so they cannot be called through a hook.
_NEED_THE_FRAME = frozenset({"locals", "globals", "vars", "dir", "eval", "exec", "super"})

# These consume the whole of their first argument at once.
_EXHAUSTING = frozenset({"sum", "min", "max", "list", "tuple"})
_Target: TypeAlias = ast.Name | ast.Attribute | ast.Subscript
_Comprehension: TypeAlias = ast.ListComp | ast.SetComp | ast.DictComp | ast.GeneratorExp


@dataclasses.dataclass
class Scope:
    local: set[str]
    global_: set[str] = dataclasses.field(default_factory=set)
    nonlocal_: set[str] = dataclasses.field(default_factory=set)
    stages_control_flow: bool = False
    is_comprehension: bool = False
    may_suspend: bool = True


class ExpressionRewriter(Transformer):
    def __init__(self, free_names: Sequence[str], is_users: bool, control_flow: bool) -> None:
        self._free, self._is_users, self._control_flow = set(free_names), is_users, control_flow
        self._scopes: list[Scope] = []
        self._numbers = itertools.count()

    def visit(self, node: ast.AST) -> Any:
        result = super().visit(node)
        return placed(result, node) if isinstance(result, ast.expr) and not hasattr(result, "lineno") else result

    def _fresh(self, kind: str) -> str:
        return f"{PREFIX}{kind}{next(self._numbers)}"

    @property
    def _function(self) -> Scope:
        return next(scope for scope in reversed(self._scopes) if not scope.is_comprehension)

    def _kind_of(self, name: str) -> str:
        """Where a name lives: `own` (local), `shared` (local to a converted outer function), `cell` or `global`."""
        own = True
        for scope in reversed(self._scopes):
            if name in scope.global_:
                return "global"
            if name in scope.local or name.startswith(PREFIX):
                return "own" if own else "shared"
            own = own and scope.is_comprehension
        return "cell" if name in self._free else "global"

    def _place(self, node: _Target) -> tuple[ast.expr, ast.expr] | None:
        """`target` and `key` such that `target[key]` replaces the node, or `None` if the journal need not see it."""
        if isinstance(node, ast.Attribute):
            return hook("attributes", self.visit(node.value)), ast.Constant(node.attr)
        if isinstance(node, ast.Subscript):
            return hook("items", self.visit(node.value)), self._key(node.slice)
        kind = self._kind_of(node.id)
        if kind == "own":
            return None
        return self._namespace_of(node.id), ast.Constant(node.id)

    def _namespace_of(self, name: str) -> ast.expr:
        return hook("names", load(GLOBALS)) if self._kind_of(name) == "global" else hook("cells", closure_over([name]))

    def _key(self, key: ast.expr) -> ast.expr:
        sliced = any(isinstance(each, ast.Slice) for each in getattr(key, "elts", [key]))
        key = self.visit(key)
        return ast.Subscript(hook("key_maker"), key, ast.Load()) if sliced else key

    def _target(self, node: _Target) -> ast.expr:
        place = self._place(node)
        return node if place is None else ast.Subscript(*place, node.ctx)

    def visit_Name(self, node: ast.Name) -> ast.expr:
        kind = self._kind_of(node.id)
        if not isinstance(node.ctx, ast.Load):
            return self._target(node)
        if kind == "global" and node.id != "__debug__":
            if self._is_users:
                return hook("load_global", load(GLOBALS), node.id)
            return hook("installed_global", node, load(GLOBALS), node.id)
        return hook("load_cell", closure_over([node.id])) if kind == "cell" and node.id != "__class__" else node

    def visit_Attribute(self, node: ast.Attribute) -> ast.expr:
        if isinstance(node.value, ast.Name) and node.value.id == HOOKS:
            return node
        if not isinstance(node.ctx, ast.Load):
            return self._target(node)
        return hook("attribute" if self._is_users else "installed_attribute", self.visit(node.value), node.attr)

    def visit_Subscript(self, node: ast.Subscript) -> ast.expr:
        return (
            hook("item", self.visit(node.value), self._key(node.slice))
            if isinstance(node.ctx, ast.Load)
            else self._target(node)
        )

    def visit_Call(self, node: ast.Call) -> ast.expr:
        function = node.func
        direct = isinstance(function, ast.Attribute) and getattr(function.value, "id", None) == HOOKS
        if direct or needs_the_frame(node):
            node.args = [self.visit(each) for each in node.args]
            if self._is_users and getattr(function, "id", None) == "eval" and len(node.args) == 1 and not node.keywords:
                frame_locals = ast.Call(load("locals"), [], [])
                if not isinstance(node.args[0], ast.Starred):
                    node.args = [hook("expression_to_evaluate", node.args[0], load(GLOBALS), frame_locals)]
            lists_names = getattr(function, "id", None) in ("locals", "vars") and not node.args
            return ast.copy_location(hook("user_locals", node), node) if lists_names else node
        spread = node.args[0] if len(node.args) == 1 and not node.keywords else None
        if self._is_users and getattr(function, "id", None) == "zip" and isinstance(spread, ast.Starred):
            return ast.copy_location(hook("zip_starred", self.visit(function), self.visit(spread.value)), node)
        if generator := self._exhausted_generator(node):
            node.args[0] = ast.copy_location(ast.ListComp(generator.elt, generator.generators), generator)
        node.func = function if self._is_installed_global(function) else self.visit(function)
        node.args, node.keywords = self.visit_all(node.args), self.visit_all(node.keywords)
        for keyword in node.keywords:
            keyword.value = keyword.value if keyword.arg else hook("keywords", keyword.value)
        call = hook("call" if self._is_users else "installed_call", node.func, *node.args)
        call.keywords = node.keywords
        return ast.copy_location(call, node)

    def _is_installed_global(self, callee: ast.expr) -> bool:
        """A package's functions and classes are taken to stay as they are, so reading one needs no hook."""
        return not self._is_users and isinstance(callee, ast.Name) and self._kind_of(callee.id) == "global"

    def _exhausted_generator(self, call: ast.Call) -> ast.GeneratorExp | None:
        """The first argument, if it is a generator expression for which a list would do as well."""
        name = getattr(call.func, "id", None)
        if name not in _EXHAUSTING or self._kind_of(name) != "global" or not call.args:
            return None
        return call.args[0] if isinstance(call.args[0], ast.GeneratorExp) and self._can_be_loop(call.args[0]) else None

    def visit_Starred(self, node: ast.Starred) -> ast.expr:
        self.generic_visit(node)
        node.value = hook("iterate", node.value) if isinstance(node.ctx, ast.Load) else node.value
        return node

    def _display(self, node: ast.List | ast.Dict | ast.Set) -> ast.expr:
        self.generic_visit(node)
        if isinstance(node, ast.List) and isinstance(node.ctx, ast.Load) and self._is_users:
            for each in node.elts:
                if isinstance(each, ast.Starred):
                    each.value = hook("spliced", each.value.args[0])  # type: ignore[attr-defined]
        if isinstance(node, ast.Dict):
            node.values = [v if k else hook("inspected", v) for k, v in zip(node.keys, node.values, strict=True)]
        return hook("made_in_trace", node) if isinstance(getattr(node, "ctx", ast.Load()), ast.Load) else node

    visit_List = visit_Dict = visit_Set = _display

    def _comprehension(self, node: _Comprehension) -> ast.expr:
        first = hook("iterate", self.visit(node.generators[0].iter))
        self._scopes.append(Scope(bound_names([each.target for each in node.generators]), is_comprehension=True))
        for order, each in enumerate(node.generators):
            each.iter = hook("iterate", self.visit(each.iter)) if order else first
            each.ifs = [hook("python_condition", self._test(test)) for test in each.ifs]
        for field in ("elt", "key", "value"):
            if hasattr(node, field):
                setattr(node, field, self.visit(getattr(node, field)))
        self._scopes.pop()
        return hook("made_in_trace", node)

    visit_SetComp = visit_GeneratorExp = _comprehension

    def visit_DictComp(self, node: ast.DictComp) -> ast.expr:
        made = self._comprehension(node)
        if not self._is_users:
            return made
        pairs = ast.ListComp(ast.Tuple([node.key, node.value], ast.Load()), node.generators)
        return hook("dictionary_of", ast.copy_location(pairs, node))

    def _can_be_loop(self, node: ast.ListComp | ast.GeneratorExp) -> bool:
        """Not if it makes a closure, which could read the loop variables after they have changed."""
        parts = [node.elt, *node.generators]
        inner = [each for part in parts for each in ast.walk(part)]
        used_up = [self._exhausted_generator(each) for each in inner if isinstance(each, ast.Call)]
        captures = any(isinstance(x, ast.Lambda | ast.GeneratorExp | ast.NamedExpr) and x not in used_up for x in inner)
        plain = all(
            not each.is_async and not contains([each.target], (ast.Attribute, ast.Subscript))
            for each in node.generators
        )
        return self._is_users and self._can_defer(node) and plain and not captures

    def visit_ListComp(self, node: ast.ListComp) -> ast.expr:
        """As nested loops and conditions around an `append`, any of which can be staged."""
        if not self._can_be_loop(node):
            return self._comprehension(node)
        first, items = self.visit(node.generators[0].iter), self._fresh("items")
        self._scopes.append(Scope(bound_names([each.target for each in node.generators]), is_comprehension=True))
        body: ast.expr = hook("append", load(items), self.visit(node.elt))
        for each in reversed(node.generators):
            for test in reversed(each.ifs):
                body = hook("if_exp", self._test(test), thunk(body), thunk(ast.Constant(None)))
            if isinstance(each.target, ast.Name):
                item = each.target.id
            else:
                item = self._fresh("item")
                unpacking = ast.comprehension(each.target, ast.Tuple([load(item)], ast.Load()), [], 0)
                body = ast.ListComp(body, [unpacking])
            body = hook("for_each", first if each is node.generators[0] else self.visit(each.iter), thunk(body, item))
        self._scopes.pop()
        return hook("build_list", thunk(body, items))

    def visit_YieldFrom(self, node: ast.YieldFrom) -> ast.expr:
        return ast.YieldFrom(hook("iterate", self.visit(node.value)))

    def visit_BinOp(self, node: ast.BinOp) -> ast.expr:
        return hook("binary", type(node.op).__name__, self.visit(node.left), self.visit(node.right))

    def visit_UnaryOp(self, node: ast.UnaryOp) -> ast.expr:
        if isinstance(node.op, ast.Not):
            return hook("not_", self._test(node.operand))
        constant = isinstance(node.operand, ast.Constant)
        return node if constant else hook("unary", type(node.op).__name__, self.visit(node.operand))

    def _can_defer(self, *nodes: ast.AST) -> bool:
        """Whether the code can be moved into a function of its own, for a hook to run or trace."""
        function = self._function
        return function.stages_control_flow and not (function.may_suspend and suspends(*nodes))

    def _test(self, node: ast.expr) -> ast.expr:
        """An expression of which only the truth matters."""
        if isinstance(node, ast.BoolOp):
            return self._short_circuit(node, [self._test(each) for each in node.values])
        return placed(hook("truth", self.visit(node)), node)

    def _short_circuit(self, node: ast.BoolOp, operands: list[ast.expr]) -> ast.expr:
        if not self._can_defer(*operands):
            return ast.BoolOp(node.op, operands)
        return hook("and_" if isinstance(node.op, ast.And) else "or_", operands[0], *map(thunk, operands[1:]))

    def visit_BoolOp(self, node: ast.BoolOp) -> ast.expr:
        return self._short_circuit(node, [self.visit(each) for each in node.values])

    def visit_IfExp(self, node: ast.IfExp) -> ast.expr:
        test, body, orelse = self._test(node.test), self.visit(node.body), self.visit(node.orelse)
        return (
            hook("if_exp", test, thunk(body), thunk(orelse))
            if self._can_defer(body, orelse)
            else ast.IfExp(test, body, orelse)
        )

    def visit_Compare(self, node: ast.Compare) -> ast.expr:
        self.generic_visit(node)
        names = [type(op).__name__ for op in node.ops]
        if len(names) == 1:
            return hook("binary", names[0], node.left, node.comparators[0])
        return node if suspends(node) else hook("compare_chain", tuple(names), node.left, *map(thunk, node.comparators))

    def visit_NamedExpr(self, node: ast.NamedExpr) -> ast.expr:
        return hook("named_expr", self._namespace_of(node.target.id), node.target.id, self.visit(node.value))

    def visit_JoinedStr(self, node: ast.JoinedStr) -> ast.expr:
        parts = [
            hook(
                "formatted_value",
                self.visit(part.value),
                part.conversion,
                self.visit(part.format_spec) if part.format_spec else "",
            )
            if isinstance(part, ast.FormattedValue)
            else part
            for part in node.values
        ]
        return hook("joined_str", *parts)

    def visit_Lambda(self, node: ast.Lambda) -> ast.expr:
        self._visit_defaults(node.args)
        # A name that a lambda binds is its own, and cannot be declared.
        if not contains([node.body], ast.NamedExpr):
            self._scopes.append(Scope(set(parameter_names(node.args)), stages_control_flow=self._control_flow))
            node.body = self.visit(node.body)
            self._scopes.pop()
            if node.args.kwarg:
                both = ast.Tuple([hook("made_in_trace", load(node.args.kwarg.arg)), node.body], ast.Load())
                node.body = ast.Subscript(both, ast.Constant(1), ast.Load())
        else:
            node.unconverted = True  # type: ignore[attr-defined]
        return hook("made_in_trace", node)

    def _visit_defaults(self, arguments: ast.arguments) -> None:
        arguments.defaults = [self.visit(each) for each in arguments.defaults]
        arguments.kw_defaults = [each and self.visit(each) for each in arguments.kw_defaults]


def needs_the_frame(node: ast.AST) -> bool:
    name = getattr(getattr(node, "func", None), "id", None)
    return name in _NEED_THE_FRAME and (name not in ("vars", "dir") or not node.args)  # type: ignore[attr-defined]
