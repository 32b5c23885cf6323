import os

import numpy as np
from op_table.sample import floats
from tf_ops.call import Call

# TensorFlow cannot run it eagerly.
IN_GRAPHS = ["ImageSummary"]
CALLS = [
    Call("Assert", np.array(True), ["fine", floats([1, 2])]).where(then=lambda tf, result: []),
    Call("Assert", np.array(False), ["not fine", floats([1, 2])]).where(raises=True),
    Call("CheckNumerics", floats([1, 2]), message="x"),
    Call("CheckNumericsV2", floats([1, np.nan]), message="x").where(raises=True),
    Call("Print", floats([1, 2]), [3], first_n=0),
    Call("PrintV2", "text", output_stream=f"file://{os.devnull}").where(then=lambda tf, result: []),
    Call("PrintV2", "text", output_stream="elsewhere").where(raises=True),
    Call("ScalarSummary", ["a", "b"], floats([1, 2])),
    Call("HistogramSummary", "a", floats([0, 0, 2, -4])).where(values=False),
    Call("HistogramSummary", "a", floats([np.nan])).where(raises=True),
    Call("AudioSummaryV2", "a", floats([[0, 0.5]]), floats(8000)),
    Call("TensorSummaryV2", "a", np.array(b"text", object), b""),
    Call("MergeSummary", [b"\n\x03\n\x01a", b"\n\x03\n\x01b"]),
    Call("MergeSummary", [b"\n\x03\n\x01a", b"\n\x03\n\x01a"]).where(raises=True),
    Call("Timestamp").where(values=False),
]
