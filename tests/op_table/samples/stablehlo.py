import base64
import importlib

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
    # TensorFlow keeps XLA's ops out of `tf.raw_ops`.
    is_listed = hasattr(tf.raw_ops, "XlaCallModule")
    ops = tf.raw_ops if is_listed else importlib.import_module("tensorflow.compiler.tf2xla.ops.gen_xla_ops")
    return tf.stop_gradient(ops.XlaCallModule(args=[x], **options)[0])


SAMPLES = [Sample("call_module", call_module, [normal(2, 3)], expected=np.tanh, smooth=False)]
