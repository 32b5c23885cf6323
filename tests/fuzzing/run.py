"""Feed the parsers damaged input. Each case must succeed or raise one of `tf.errors`, within the caps."""

import argparse
import os
import random
import resource
import signal
import sys
import tempfile
import traceback
from pathlib import Path

from fuzzing.targets import TARGETS

import tenfold as tf

CPU_SECONDS, EXTRA_BYTES = 3, 1 << 30


class OutOfTime(BaseException):
    pass


def out_of_time(*_):
    raise OutOfTime


def cap_memory():
    size = int(Path("/proc/self/statm").read_text().split()[0]) * resource.getpagesize()
    resource.setrlimit(resource.RLIMIT_AS, (size + EXTRA_BYTES, resource.getrlimit(resource.RLIMIT_AS)[1]))


def ran_out_of_memory(error):
    return error is not None and (isinstance(error, MemoryError) or ran_out_of_memory(error.__context__))


def fuzz(target, seeds):
    """Prints the first of each kind of fault, and returns how many kinds there were."""
    faults, refused = set(), 0
    with tempfile.TemporaryDirectory() as folder:
        case = target(Path(folder))
        cap_memory()
        for seed in seeds:
            try:
                signal.setitimer(signal.ITIMER_PROF, CPU_SECONDS)
                case(random.Random(seed))
            except (Exception, OutOfTime) as error:
                if isinstance(error, tf.errors.OpError) and not ran_out_of_memory(error):
                    refused += 1
                elif (kind := (type(error), traceback.extract_tb(error.__traceback__)[-1][:2])) not in faults:
                    faults.add(kind)
                    report = "".join(line[:400] for line in traceback.format_exception(error, limit=-3))
                    print(f"{target.__name__} --first {seed} --cases 1\n{report}", file=sys.stderr)
            finally:
                signal.setitimer(signal.ITIMER_PROF, 0)
    print(f"{target.__name__}: {len(seeds)} cases, {refused} refused, {len(faults)} kinds of fault", flush=True)
    return len(faults)


def main():
    targets = {target.__name__: target for target in TARGETS}
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("targets", nargs="*", default=list(targets), help=", ".join(targets))
    parser.add_argument("--cases", type=int, default=5000, help="for each target")
    parser.add_argument("--first", type=int, default=0, help="the seed of the first case")
    options = parser.parse_args()
    signal.signal(signal.SIGPROF, out_of_time)
    os.fsync = lambda descriptor: None  # Nothing here has to survive a power cut.
    seeds = range(options.first, options.first + options.cases)
    sys.exit(sum(fuzz(targets[name], seeds) for name in options.targets) > 0)


if __name__ == "__main__":
    main()
