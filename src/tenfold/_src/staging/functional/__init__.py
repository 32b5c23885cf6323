"""The public functions that stage callbacks as branches and loops: `cond`, `while_loop`, `map_fn` and their like."""
