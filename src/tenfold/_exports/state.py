"""Top-level names."""

from tenfold.state.creators import variable_creator_scope
from tenfold.state.module import Module
from tenfold.state.scopes import (
    control_dependencies,
    get_current_name_scope,
    group,
    init_scope,
    inside_function,
    name_scope,
    no_op,
)
from tenfold.state.variable import Variable, VariableAggregation, VariableSynchronization
