"""The messages that configure sessions and describe devices. Fields for what tenfold has no part in are left out."""

from tenfold._src.wire import graph_protos  # noqa: F401 (it declares the messages that these hold)
from tenfold._src.wire.schema import declare

_REWRITES = {
    "layout_optimizer": 1,
    "constant_folding": 3,
    "arithmetic_optimization": 7,
    "dependency_optimization": 8,
    "loop_optimization": 9,
    "function_optimization": 10,
    "debug_stripper": 11,
    "shape_optimization": 13,
    "remapping": 14,
    "scoped_allocator_optimization": 15,
    "pin_to_host_optimization": 18,
    "implementation_selector": 22,
    "auto_mixed_precision": 23,
    "common_subgraph_elimination": 24,
}
_MESSAGES = {
    "CallableOptions": [
        "1 feed string[]",
        "2 fetch string[]",
        "3 target string[]",
        "4 run_options RunOptions",
        "5 tensor_connection TensorConnection[]",
    ],
    "TensorConnection": ["1 from_tensor string", "2 to_tensor string"],
    "ConfigProto": [
        "1 device_count int32{}",
        "2 intra_op_parallelism_threads int32",
        "5 inter_op_parallelism_threads int32",
        "9 use_per_session_threads bool",
        "3 placement_period int32",
        "4 device_filters string[]",
        "6 gpu_options GPUOptions",
        "7 allow_soft_placement bool",
        "8 log_device_placement bool",
        "10 graph_options GraphOptions",
        "11 operation_timeout_in_ms int64",
        "15 isolate_session_state bool",
        "16 experimental ConfigProto.Experimental",
    ],
    "ConfigProto.Experimental": [
        "1 collective_group_leader string",
        "3 executor_type string",
        "5 use_numa_affinity bool",
        "9 disable_thread_spinning bool",
        "12 optimize_for_static_graph bool",
        "13 enable_mlir_bridge bool",
    ],
    "DeviceAttributes": [
        "1 name string",
        "2 device_type string",
        "4 memory_limit int64",
        "5 locality DeviceLocality",
        "6 incarnation fixed64",
        "7 physical_device_desc string",
        "8 xla_global_id int64",
    ],
    "DeviceLocality": ["1 bus_id int32", "2 numa_node int32"],
    "GPUOptions": [
        "1 per_process_gpu_memory_fraction double",
        "4 allow_growth bool",
        "2 allocator_type string",
        "3 deferred_deletion_bytes int64",
        "5 visible_device_list string",
        "6 polling_active_delay_usecs int32",
        "7 polling_inactive_delay_msecs int32",
        "8 force_gpu_compatible bool",
    ],
    "GraphOptions": [
        "2 enable_recv_scheduling bool",
        "3 optimizer_options OptimizerOptions",
        "4 build_cost_model int64",
        "9 build_cost_model_after int64",
        "5 infer_shapes bool",
        "6 place_pruned_graph bool",
        "7 enable_bfloat16_sendrecv bool",
        "8 timeline_step int32",
        "10 rewrite_options RewriterConfig",
    ],
    "OptimizerOptions": [
        "1 do_common_subexpression_elimination bool",
        "2 do_constant_folding bool",
        "6 max_folded_constant_in_bytes int64",
        "4 do_function_inlining bool",
        "3 opt_level OptimizerOptions.Level",
        "5 global_jit_level OptimizerOptions.GlobalJitLevel",
        "7 cpu_global_jit bool",
    ],
    "RewriterConfig": [
        *(f"{number} {name} RewriterConfig.Toggle" for name, number in _REWRITES.items()),
        "2 disable_model_pruning bool",
        "19 disable_meta_optimizer bool",
        "12 meta_optimizer_iterations RewriterConfig.NumIterationsType",
        "17 min_graph_nodes int32",
        "4 memory_optimization RewriterConfig.MemOptType",
        "20 meta_optimizer_timeout_ms int64",
        "100 optimizers string[]",
    ],
    "RunOptions": [
        "1 trace_level RunOptions.TraceLevel",
        "2 timeout_in_ms int64",
        "3 inter_op_thread_pool int32",
        "5 output_partition_graphs bool",
        "7 report_tensor_allocations_upon_oom bool",
    ],
}
_ENUMS = {
    "OptimizerOptions.Level": {"L1": 0, "L0": -1},
    "OptimizerOptions.GlobalJitLevel": {"DEFAULT": 0, "OFF": -1, "ON_1": 1, "ON_2": 2},
    "RewriterConfig.MemOptType": {
        "DEFAULT_MEM_OPT": 0,
        "NO_MEM_OPT": 1,
        "MANUAL": 2,
        "HEURISTICS": 3,
        "SWAPPING_HEURISTICS": 4,
        "RECOMPUTATION_HEURISTICS": 5,
        "SCHEDULING_HEURISTICS": 6,
    },
    "RewriterConfig.NumIterationsType": {"DEFAULT_NUM_ITERS": 0, "ONE": 1, "TWO": 2},
    "RewriterConfig.Toggle": {"DEFAULT": 0, "ON": 1, "OFF": 2, "AGGRESSIVE": 3},
    "RunOptions.TraceLevel": {"NO_TRACE": 0, "SOFTWARE_TRACE": 1, "HARDWARE_TRACE": 2, "FULL_TRACE": 3},
}

_classes = declare(__name__, _MESSAGES, _ENUMS)

ConfigProto = _classes["ConfigProto"]
DeviceAttributes = _classes["DeviceAttributes"]
DeviceLocality = _classes["DeviceLocality"]
GPUOptions = _classes["GPUOptions"]
GraphOptions = _classes["GraphOptions"]
OptimizerOptions = _classes["OptimizerOptions"]
RewriterConfig = _classes["RewriterConfig"]
CallableOptions = _classes["CallableOptions"]
RunOptions = _classes["RunOptions"]
