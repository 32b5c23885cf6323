"""Top-level names."""

from tenfold import debugging, dtypes, errors, nest
from tenfold.ops.debugging import assert_ as Assert
from tenfold.ops.debugging import assert_equal, assert_greater, assert_less
from tenfold.ops.printing import print_ as print
from tenfold.ops.printing import timestamp
from tenfold.ops.shape_assertions import assert_rank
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
