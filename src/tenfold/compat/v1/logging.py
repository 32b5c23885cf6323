"""`tf.compat.v1.logging`."""

from logging import DEBUG as DEBUG, ERROR as ERROR, FATAL as FATAL, INFO as INFO, WARN as WARN

from tenfold._compat.namespaces import publish as _publish
from tenfold._src.v1 import logs as _logs
from tenfold._src.v1.logs import (
    debug as debug,
    error as error,
    fatal as fatal,
    flush as flush,
    get_verbosity as get_verbosity,
    info as info,
    log as log,
    log_every_n as log_every_n,
    log_first_n as log_first_n,
    log_if as log_if,
    set_verbosity as set_verbosity,
    warning as warning,
)

TaskLevelStatusMessage = _logs.report_status
vlog = log
warn = warning

_publish(__name__)
