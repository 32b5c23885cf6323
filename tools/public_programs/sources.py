"""Find the training programs in a folder, and turn each into a script whose training is short."""

import ast
import json
import re
from pathlib import Path

TRAINS = re.compile(r"GradientTape|\.(fit|fit_generator|train_on_batch|minimize|apply_gradients)\(")
TENSORFLOW_1 = re.compile(
    r"\btf\.(Session|InteractiveSession|placeholder|enable_eager_execution|train\.\w+Optimizer)\b"
)


def read(program: Path) -> str:
    """The code of a script, a notebook or a chapter, without a notebook's magics and shell commands."""
    text = program.read_text("utf-8-sig", errors="replace")
    if program.suffix == ".py":
        return text
    if program.suffix == ".ipynb":
        try:
            notebook = json.loads(text)
        except json.JSONDecodeError:
            return ""
        cells = ["".join(cell["source"]) for cell in notebook.get("cells", []) if cell["cell_type"] == "code"]
    else:
        cells = re.findall(r"(?ms)^```python\n(.*?)^```", text)
    code = "\n".join(cell for cell in cells if not cell.startswith("%%"))
    return re.sub(r"(?m)^([ \t]*)[%!]\w.*", r"\1pass", code)


def find(checkouts: Path) -> list[str]:
    files = [file for suffix in ("py", "ipynb", "md") for file in checkouts.rglob(f"*.{suffix}")]
    found = [
        file for file in files if re.search(r"(import|from) tensorflow", code := read(file)) and TRAINS.search(code)
    ]
    return sorted(str(file.relative_to(checkouts)) for file in found if ".ipynb_checkpoints" not in file.parts)


def modes(program: Path) -> list[str]:
    """The ways in which to try a program on TensorFlow, in order."""
    return ["tensorflow1"] if TENSORFLOW_1.search(read(program)) else ["keras2", "keras3"]


class Shortener(ast.NodeTransformer):
    """Cuts the loops that train, and moves the files that a program keeps in `/tmp`."""

    def __init__(self, tree: ast.Module, temporary: Path) -> None:
        self.temporary = temporary
        self.training = TRAINS.pattern + r"|\.run\("
        for function in ast.walk(tree):
            if isinstance(function, ast.FunctionDef) and self.trains(function):
                self.training += rf"|\b{function.name}\("

    def trains(self, node: ast.AST) -> bool:
        return bool(re.search(self.training, ast.unparse(node)))

    def visit_For(self, node: ast.For) -> ast.AST:
        if self.trains(node):
            node.iter = ast.Call(ast.Name("first_steps"), [node.iter], [])
        return self.generic_visit(node)

    def visit_Constant(self, node: ast.Constant) -> ast.AST:
        if isinstance(node.value, str) and node.value.startswith("/tmp/"):
            return ast.Constant(str(self.temporary) + node.value.removeprefix("/tmp"))
        return node


def shortened(program: Path, mode: str, temporary: Path) -> str:
    code = read(program)
    if mode == "tensorflow1":
        code = code.replace("import tensorflow as tf", "import tensorflow.compat.v1 as tf")
        code = code.replace(
            "from tensorflow.examples.tutorials.mnist import input_data", "import synthetic as input_data"
        )
    tree = ast.parse(code)
    return ast.unparse(Shortener(tree, temporary).visit(tree))
