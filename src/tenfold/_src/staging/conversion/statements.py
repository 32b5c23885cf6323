"""The last pass, for statements: each block of a branch or loop becomes a function that a hook runs or traces."""

from __future__ import annotations

import ast
import types
from typing import Any

from tenfold._src.staging.conversion import first_use, jumps, liveness
from tenfold._src.staging.conversion.expressions import ExpressionRewriter, Scope, needs_the_frame
from tenfold._src.staging.conversion.syntax import (
    GLOBALS,
    SUSPENSIONS,
    assign,
    bound_names,
    closure_over,
    declared,
    function_def,
    hook,
    in_scope,
    load,
    parameter_names,
    parameters,
    placed,
    suspends,
    thunk,
    used_names,
)


class Rewriter(ExpressionRewriter):
    def visit_ClassDef(self, node: ast.ClassDef) -> ast.AST:
        """Its methods are converted when they are called. So are the values of its attributes, where they can be."""
        if not self._is_users:
            return node
        own = bound_names(node.body)
        for each in node.body:
            if isinstance(each, ast.Assign | ast.AnnAssign) and each.value is not None:
                # Converted code may read a name in a lambda, which cannot see those of the class.
                is_plain = not any(isinstance(part, ast.Lambda | ast.NamedExpr) for part in ast.walk(each.value))
                if is_plain and own.isdisjoint(used_names([each.value])):
                    each.value = self.visit(each.value)
        node.decorator_list.insert(0, placed(hook("made_in_trace").func, node))
        return node

    def visit_AsyncFunctionDef(self, node: ast.AST) -> ast.AST:
        return node

    visit_TypeAlias = visit_AsyncFunctionDef

    def visit_Global(self, node: ast.AST) -> ast.AST:
        return placed(ast.Pass(), node)

    visit_Nonlocal = visit_Global

    def visit_FunctionDef(self, node: ast.FunctionDef) -> ast.AST:
        if self._scopes:
            self._visit_defaults(node.args)
            node.decorator_list = [self.visit(each) for each in node.decorator_list]
            node.decorator_list.append(placed(hook("made_in_trace").func, node))
        docstring = node.body[:1] if ast.get_docstring(node) is not None else []
        body = node.body
        own = list(in_scope(body))
        global_, nonlocal_ = declared(own, ast.Global), declared(own, ast.Nonlocal)
        calls: list[Any] = [each for each in own if type(each) is ast.Call]
        reads_frame = any(needs_the_frame(call) and call.func.id not in ("super", "globals") for call in calls)
        stages = self._control_flow and not reads_frame and jumps.can_lower(own)
        captured = liveness.captured_names(own)
        if stages:
            jumps.lower_jumps(node, own)
            liveness.annotate(node, captured)
        arguments = parameter_names(node.args)
        scope = Scope({*arguments, *bound_names(node.body)} - global_ - nonlocal_, global_, nonlocal_, stages)
        scope.may_suspend = any(isinstance(each, SUSPENSIONS) for each in own)
        walrus = {n.target.id for n in own if isinstance(n, ast.NamedExpr)}
        shared = (captured | walrus) & scope.local
        type_parameters = Scope({each.name for each in getattr(node, "type_params", ())})
        self._scopes += [type_parameters, scope]
        body = self.visit_all(node.body)
        del self._scopes[-2:]
        # Whatever is assigned only in a generated function must still be local here.
        locals_ = [
            ast.AnnAssign(ast.Name(n, ast.Store()), ast.Constant(0), None, 1)
            for n in sorted(scope.local - {*arguments})
        ]
        var_keywords = [load(each.arg) for each in (node.args.kwarg,) if each]
        entry = (
            [ast.Expr(hook("enter_function", closure_over(shared), *var_keywords))] if shared or var_keywords else []
        )
        prologue = [placed(each, node) for each in (*self._declarations(scope, set()), *locals_, *entry)]
        node.body = [*docstring, *prologue, *body]
        return node

    @staticmethod
    def _declarations(scope: Scope, assigned: set[str]) -> list[ast.stmt]:
        kinds = [(ast.Global, scope.global_), (ast.Nonlocal, scope.nonlocal_ | assigned)]
        return [kind(sorted(names)) for kind, names in kinds if names]

    def visit_Assign(self, node: ast.Assign) -> ast.AST:
        self.generic_visit(node)
        if len(node.targets) == 1 and isinstance(node.targets[0], ast.Tuple | ast.List):
            node.value = hook("unpacked", node.value, _nesting(node.targets[0]))
        return node

    def visit_AugAssign(self, node: ast.AugAssign) -> ast.stmt | list[ast.stmt]:
        place, operator = self._place(node.target), type(node.op).__name__
        if place is None:
            name = node.target.id  # type: ignore[union-attr]
            return placed(assign(name, hook("in_place", operator, load(name), self.visit(node.value))), node)
        owner, key = self._fresh("owner"), self._fresh("key")
        value = hook("in_place", operator, ast.Subscript(load(owner), load(key), ast.Load()), self.visit(node.value))
        store = ast.Assign([ast.Subscript(load(owner), load(key), ast.Store())], value)
        cleanup = ast.Delete([ast.Name(name, ast.Del()) for name in (owner, key)])
        return [placed(each, node) for each in (assign(owner, place[0]), assign(key, place[1]), store, cleanup)]

    def visit_ImportFrom(self, node: ast.ImportFrom) -> list[ast.stmt]:
        """Each name is then read again, as an attribute of the module."""
        statements: list[ast.stmt] = [node]
        for each in node.names if self._is_users else ():
            name = each.asname or each.name
            value = hook("imported", load(name), load(GLOBALS), node.module or "", node.level, each.name)
            statements.append(placed(assign(name, value), node))
        return statements

    def visit_With(self, node: ast.With) -> ast.AST:
        self.generic_visit(node)
        for item in node.items:
            item.context_expr = placed(hook("context_manager", item.context_expr), item.context_expr)
        return node

    def visit_Try(self, node: ast.Try | ast.TryStar) -> ast.AST:
        self.generic_visit(node)
        if self._is_users and not suspends(node):
            for handler in node.handlers:
                handler.body.insert(0, placed(ast.Expr(hook("enter_handler")), handler))
            kinds = [handler.type or ast.Constant(None) for handler in node.handlers]
            watch = hook("try_", thunk(ast.Tuple(kinds, ast.Load())), bool(node.finalbody))
            node.body = [placed(ast.With([ast.withitem(watch)], node.body), node)]
        return node

    visit_TryStar = visit_Try

    def visit_match_case(self, node: ast.match_case) -> ast.AST:
        node.body = self.visit_all(node.body)
        return node

    def _define(self, kind: str, body: list[ast.stmt], assigned: set[str], at: ast.AST, *names: str) -> ast.FunctionDef:
        """A block as a function of its own, which shares the variables of the one that it came from."""
        statements = [*self._declarations(self._function, assigned), *body]
        return placed(function_def(self._fresh(kind), parameters(*names), statements), at)

    def _state(self, node: ast.stmt) -> tuple[set[str], list[object]]:
        """The locals that a branch or loop assigns, and the arguments that give its hook their cells and liveness."""
        assigned = vars(node)["assigned"] & self._function.local
        return assigned, [closure_over(assigned), tuple(sorted(assigned & vars(node)["live"]))]

    def visit_If(self, node: ast.If) -> ast.stmt | list[ast.stmt]:
        local = self._function.local
        surround = None if self._is_users else first_use.recognise(node, local, self._can_defer(node))
        converted = self._branch(node)
        return converted if surround is None else surround(converted if isinstance(converted, list) else [converted])

    def _branch(self, node: ast.If) -> ast.stmt | list[ast.stmt]:
        staged = self._can_defer(node) and not isinstance(node.test, ast.Constant)
        test, body, orelse = self._test(node.test), self.visit_all(node.body), self.visit_all(node.orelse)
        if not staged:
            return placed(ast.If(hook("python_condition", test), body, orelse), node)
        assigned, state = self._state(node)
        sides = [
            self._define(kind, block, assigned, node)
            for kind, block in (("then", body), ("otherwise", orelse))
            if block
        ]
        functions = [load(sides[0].name), load(sides[1].name) if orelse else None]
        return [*sides, placed(ast.Expr(hook("if_", test, *functions, *state)), node)]

    def visit_While(self, node: ast.While) -> ast.stmt | list[ast.stmt]:
        staged = self._can_defer(node)
        test, body = self._test(node.test), self.visit_all(node.body)
        if not staged:
            return placed(ast.While(hook("python_condition", test), body, self.visit_all(node.orelse)), node)
        assigned, state = self._state(node)
        block = self._define("body", body, assigned, node)
        return [block, placed(ast.Expr(hook("while_", thunk(test), load(block.name), *state)), node)]

    def visit_For(self, node: ast.For) -> ast.stmt | list[ast.stmt]:
        staged, stop = self._can_defer(node), getattr(node, "stop", None)
        iterable, element = self.visit(node.iter), self._fresh("item")
        body = self.visit_all([placed(ast.Assign([node.target], load(element)), node), *node.body])
        if not staged:
            leave = [placed(ast.If(hook("python_condition", load(stop)), [ast.Break()], []), node)] if stop else []
            target = ast.Name(element, ast.Store())
            return placed(
                ast.For(target, hook("iterate", iterable), [*body, *leave], self.visit_all(node.orelse)), node
            )
        assigned, state = self._state(node)
        block = self._define("body", body, assigned, node, element)
        stopped = thunk(load(stop)) if stop else None
        return [
            block,
            placed(ast.Expr(hook("for_", iterable, load(block.name), stopped, *state, self._is_users)), node),
        ]


def _nesting(target: ast.AST) -> tuple[object, ...] | types.EllipsisType | None:
    """For each part of an unpacked target: its own nesting, `None` if it is plain, and `...` if it is starred."""
    if isinstance(target, ast.Tuple | ast.List):
        return tuple(map(_nesting, target.elts))
    return ... if isinstance(target, ast.Starred) else None
