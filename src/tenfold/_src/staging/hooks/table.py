"""The names by which converted code calls the hooks."""

from tenfold._src.core.context import made_in_trace as made
from tenfold._src.staging.hooks.access import attribute, enter, installed_global, load_cell, load_global, own_names
from tenfold._src.staging.hooks.calls import call, installed_call
from tenfold._src.staging.hooks.comprehensions import append, collected, for_each, zipped
from tenfold._src.staging.hooks.conditions import and_, choose, not_, or_, python_condition, truth
from tenfold._src.staging.hooks.containers import inspected, item
from tenfold._src.staging.hooks.iteration import iterate, unpacked
from tenfold._src.staging.hooks.native_calls import matched
from tenfold._src.staging.hooks.operators import binary, chain, field, in_place, joined, unary
from tenfold._src.staging.hooks.statements import assertion_error, caught, for_, if_, managed, returned, trying, while_
from tenfold._src.staging.hooks.targets import assigned, attributes, cells, items, key_maker, names

__all__ = [
    "and_",
    "append",
    "assertion_error",
    "assigned",
    "attribute",
    "attributes",
    "binary",
    "call",
    "caught",
    "cells",
    "chain",
    "choose",
    "collected",
    "enter",
    "field",
    "for_",
    "for_each",
    "if_",
    "in_place",
    "inspected",
    "installed_call",
    "installed_global",
    "item",
    "items",
    "iterate",
    "joined",
    "key_maker",
    "load_cell",
    "load_global",
    "made",
    "managed",
    "matched",
    "names",
    "not_",
    "or_",
    "own_names",
    "python_condition",
    "returned",
    "truth",
    "trying",
    "unary",
    "unpacked",
    "while_",
    "zipped",
]
