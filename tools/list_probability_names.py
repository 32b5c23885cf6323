"""Print the public names of the installed TensorFlow Probability, one namespace to a line.

Run it with an interpreter that has TensorFlow Probability:

    python tools/list_probability_names.py > src/tenfold/probability/reference_names.txt
"""

import pkgutil
from types import ModuleType

import tensorflow_probability as tfp


def public(module: ModuleType) -> list[str]:
    return sorted(name for name in dir(module) if not name.startswith("_") and name != "python")


def main() -> None:
    print(f"# The public names of TFP {tfp.__version__}, written by tools/list_probability_names.py.")
    print("# After a bar come the namespace's source files, which programs import by their paths.")
    print("tfp:", *public(tfp))
    for name in public(tfp):
        namespace = getattr(tfp, name)
        if isinstance(namespace, ModuleType) and name != "substrates":
            names = public(namespace)
            files = [each.name for each in pkgutil.iter_modules(getattr(namespace, "__path__", [])) if not each.ispkg]
            files = [each for each in files if not each.endswith("_test")]
            # Importing a file leaves it as an attribute, which is no part of the API.
            names = [each for each in names if each not in files or callable(getattr(namespace, each))]
            print(f"tfp.{name}:", *names, "|", *files)


if __name__ == "__main__":
    main()
