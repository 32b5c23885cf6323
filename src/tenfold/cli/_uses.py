"""Finding the TensorFlow names that a program uses, from its syntax tree."""

from __future__ import annotations

import ast
from collections import ChainMap, deque
from typing import Any, NamedTuple

from tenfold._compat import catalogue, keras, native
from tenfold.cli._dialects import keras_2_call

_ROOTS = {"tensorflow": "tf", "tenfold": "tf", "tensorflow_probability": "tfp", "keras": "keras"}
_Function = ast.FunctionDef | ast.AsyncFunctionDef | ast.Lambda


class Use(NamedTuple):
    cell: int | None
    line: int
    column: int
    path: str


class UseFinder(ast.NodeVisitor):
    """Reads one file, or the cells of one notebook, in order. It keeps track of which names stand for which paths."""

    def __init__(self) -> None:
        self.cell: int | None = None
        # Calls that only Keras 2 takes, and whether the program asks for that itself.
        self.keras_2_calls: list[Use] = []
        self.chooses_keras_2 = False
        self._uses: list[Use] = []
        self._scope: ChainMap[str, str | None] = ChainMap()
        # Bodies run after the code around them, so they are read after it.
        self._bodies: deque[tuple[_Function, ChainMap[str, str | None], int | None]] = deque()
        # What the program sets itself, and the one function that only `import tenfold` gives.
        self._patched = {"tf.install"}

    def uses(self) -> list[Use]:
        """Every use in what has been visited, but those of names that the program itself sets."""
        while self._bodies:
            function, self._scope, self.cell = self._bodies.popleft()
            for statement in function.body if isinstance(function.body, list) else [function.body]:
                self.visit(statement)
        patched = tuple(f"{path}." for path in self._patched)
        return sorted(use for use in self._uses if not f"{use.path}.".startswith(patched))

    def _note(self, path: str, node: Any) -> None:
        self._uses.append(Use(self.cell, node.lineno, node.col_offset, path))

    def _path_of(self, node: ast.AST) -> str | None:
        match node:
            case ast.Name(name):
                return self._scope.get(name)
            case ast.Attribute(owner, name) | ast.Call(ast.Name("getattr"), [owner, ast.Constant(str(name))]):
                path = self._path_of(owner)
                return path and f"{path}.{name}"
            case ast.Call(ast.Name("import_module") | ast.Attribute(_, "import_module"), [ast.Constant(str(module))]):
                return _path_of_module(module)
        return None

    def visit_Import(self, node: ast.Import) -> None:
        for alias in node.names:
            if path := _path_of_module(alias.name):
                self._note(path, alias)
            package = alias.name.partition(".")[0]
            self._scope[alias.asname or package] = path if alias.asname else _path_of_module(package)

    def visit_ImportFrom(self, node: ast.ImportFrom) -> None:
        parent = None if node.level else _path_of_module(node.module or "")
        for alias in node.names:
            if alias.name != "*":
                path = self._scope[alias.asname or alias.name] = parent and f"{parent}.{alias.name}"
                if path:
                    self._note(path, alias)
            elif parent:
                self._note(parent, alias)
                if namespace := catalogue.namespaces().get(parent):
                    self._scope.update({name: f"{parent}.{name}" for name in namespace.names})

    def _visit_reference(self, node: ast.Name | ast.Attribute | ast.Call) -> None:
        path = self._path_of(node)
        is_stored = isinstance(getattr(node, "ctx", None), ast.Store)
        if is_stored and isinstance(node, ast.Name):
            self._scope[node.id] = None
        elif path is None:
            self.generic_visit(node)
        elif is_stored:
            self._patched.add(path)
        else:
            self._note(path, node)

    visit_Name = visit_Attribute = _visit_reference

    def visit_Call(self, node: ast.Call) -> None:
        if sign := keras_2_call(node, self._path_of(node.func)):
            self.keras_2_calls.append(Use(self.cell, node.lineno, node.col_offset, sign))
        match node.args:
            case [ast.Constant(keras.SWITCH), ast.Constant(value)] if "set" in ast.unparse(node.func):
                self.chooses_keras_2 = value in keras.SWITCHED_ON
        self._visit_reference(node)

    def _assign(self, target: ast.expr, value: ast.expr) -> None:
        match target, value:
            case ast.Subscript(_, ast.Constant(keras.SWITCH)), ast.Constant(setting):
                self.chooses_keras_2 = setting in keras.SWITCHED_ON
            case ast.Name(), ast.Constant(None) if self._scope.maps[0].get(target.id):
                pass  # `tf = None`, in case the import failed
            case ast.Name(name), _:
                self._scope[name] = self._path_of(value)
            case ast.Tuple(targets), ast.Tuple(values) if len(targets) == len(values):
                for pair in zip(targets, values, strict=True):
                    self._assign(*pair)
            case _:
                self.visit(target)

    def visit_Assign(self, node: ast.Assign) -> None:
        self.visit(node.value)
        for target in node.targets:
            self._assign(target, node.value)

    def visit_NamedExpr(self, node: ast.NamedExpr) -> None:
        self.visit(node.value)
        self._assign(node.target, node.value)

    def visit_AnnAssign(self, node: ast.AnnAssign) -> None:
        self.visit(node.annotation)
        if node.value is not None:
            self.visit(node.value)
            self._assign(node.target, node.value)

    def _visit_function(self, node: _Function) -> None:
        for part in (*getattr(node, "decorator_list", ()), node.args, getattr(node, "returns", None)):
            if part is not None:
                self.visit(part)
        parameters = [each.arg for each in ast.iter_child_nodes(node.args) if isinstance(each, ast.arg)]
        self._bodies.append((node, self._scope.new_child(dict.fromkeys(parameters)), self.cell))
        if not isinstance(node, ast.Lambda):
            self._scope[node.name] = None

    visit_FunctionDef = visit_AsyncFunctionDef = visit_Lambda = _visit_function

    def visit_ClassDef(self, node: ast.ClassDef) -> None:
        outer, known = self._scope, len(self._bodies)
        self._scope = outer.new_child()
        self.generic_visit(node)
        # Methods do not see the names of their class.
        for index in range(known, len(self._bodies)):
            scope = self._bodies[index][1]
            scope.maps[1:] = outer.maps
        self._scope = outer
        outer[node.name] = None

    def _visit_comprehension(self, node: Any) -> None:
        outer, self._scope = self._scope, self._scope.new_child()
        results = [child for child in ast.iter_child_nodes(node) if child not in node.generators]
        for part in (*node.generators, *results):
            self.visit(part)
        self._scope = outer

    visit_ListComp = visit_SetComp = visit_DictComp = visit_GeneratorExp = _visit_comprehension


def _path_of_module(module: str) -> str | None:
    if native.package_of(module):
        return module
    package, dot, rest = module.partition(".")
    return _ROOTS[package] + dot + rest if package in _ROOTS else None
