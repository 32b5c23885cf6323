"""Print the names by which Keras 2 knows the functions of the installed TensorFlow that take its symbolic tensors.

Run it with an interpreter that has TensorFlow:

    python tools/list_dispatching_names.py > src/tenfold/_compat/keras2/dispatching_names.txt
"""

import textwrap

import tensorflow as tf
from tensorflow.python.util import dispatch, tf_export


def main() -> None:
    names = {
        tf_export.get_canonical_name_for_symbol(symbol, add_prefix_to_v1_names=True)
        for symbol in tf_export._NAME_TO_SYMBOL_MAPPING.values()
        if hasattr(symbol, dispatch.FALLBACK_DISPATCH_ATTR)
    }
    listed = [name for name in names if name and not name.startswith(("raw_ops.", "__internal__.", "__operators__."))]
    # Where tenfold has one function for two of these, the first is its name.
    listed.sort(key=lambda name: (name.startswith("compat."), name))
    print(f"# The functions of TensorFlow {tf.__version__} that dispatch, written by tools/list_dispatching_names.py.")
    print(textwrap.fill(" ".join(listed), 120))


if __name__ == "__main__":
    main()
