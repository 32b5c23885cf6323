"""Element types, and conversion between them."""

from tenfold._src.core import dtypes as _dtypes
from tenfold._src.core.dtypes import (
    DType as DType,
    as_dtype as as_dtype,
    bfloat16 as bfloat16,
    bool as bool,
    complex64 as complex64,
    complex128 as complex128,
    double as double,
    float16 as float16,
    float32 as float32,
    float64 as float64,
    half as half,
    int8 as int8,
    int16 as int16,
    int32 as int32,
    int64 as int64,
    qint8 as qint8,
    qint16 as qint16,
    qint32 as qint32,
    quint8 as quint8,
    quint16 as quint16,
    resource as resource,
    string as string,
    uint8 as uint8,
    uint16 as uint16,
    uint32 as uint32,
    uint64 as uint64,
    variant as variant,
)
from tenfold._src.ops.math import complex as _complex
from tenfold._src.ops.math.casting import cast as cast
from tenfold._src.ops.math.clipping import saturate_cast as saturate_cast
from tenfold.dtypes import experimental as experimental

QUANTIZED_DTYPES = _dtypes.QUANTIZED
complex = _complex.complex_
