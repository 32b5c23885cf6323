import os

import numpy as np
from op_table.sample import floats
from tf_ops.call import Call

CALLS = [
    Call("Assert", np.array(True), ["fine", floats([1, 2])]).where(then=lambda tf, result: []),
    Call("Assert", np.array(False), ["not fine", floats([1, 2])]).where(raises=True),
    Call("CheckNumerics", floats([1, 2]), message="x"),
    Call("CheckNumericsV2", floats([1, np.nan]), message="x").where(raises=True),
    Call("Print", floats([1, 2]), [3], first_n=0),
    Call("PrintV2", "text", output_stream=f"file://{os.devnull}").where(then=lambda tf, result: []),
    Call("PrintV2", "text", output_stream="elsewhere").where(raises=True),
    Call("Timestamp").where(values=False),
]
