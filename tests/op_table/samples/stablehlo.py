import base64

import numpy as np
from op_table.sample import Sample, normal

# A portable artifact whose `main` is `stablehlo.tanh` of a `tensor<?x3xf32>`.
TANH = base64.b64decode(
    "TUzvUg1TdGFibGVITE9fdjEuMC4wAAEZBQEFCQEDCwMHDxMXAzcbCQETCxMLDxMTExMTAwkLCwsLAQMLAwc3FwcCeQUNAwMFBwUPEQEBFwEDAx"
    "cBA3UXAQOVFwEFERcBBwcDASMFHREdEwEJKQUA//////////8NBxEDAwMDCQRNBQFRCQMBBwQ7AwEFA1ALAwcEJwMFCwMHDQAFBg8DAwMBBwQR"
    "AwMGAwEFAQC7FQMLOQUVEREPCxFidWlsdGluAHZobG8AbW9kdWxlAGZ1bmNfdjEAdGFuaF92MQByZXR1cm5fdjEALQBqYXgudXNlc19zaGFwZV"
    "9wb2x5bW9ycGhpc20AbWFpbgAACBUFBQEBCxMVExcZ"
)


def call_module(tf, x):
    options = {"version": 9, "module": TANH, "Sout": [[None, 3]], "Tout": [tf.float32], "platforms": ["CPU"]}
    return tf.stop_gradient(tf.raw_ops.XlaCallModule(args=[x], **options)[0])


SAMPLES = [Sample("call_module", call_module, [normal(2, 3)], expected=np.tanh, smooth=False)]
