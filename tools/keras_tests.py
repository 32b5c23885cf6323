"""Run Keras's own tests of its main parts on tenfold, and those that do not pass on TensorFlow too.

    python tools/keras_tests.py CHECKOUT TENSORFLOW_PYTHON WORK_FOLDER [--sample N --seed S]

The checkout is of keras-team/keras or of keras-team/tf-keras. For Keras 3 both sides run the checkout's Keras, since
the tests reach into private modules that move between versions. Keras 2's checkout cannot be imported before it is
built, so its tests are copied to the work folder and run on the installed `tf_keras`.
Both interpreters need pytest, pytest-timeout and whatever the tests import (pandas, grain, jax, torch).
Results gather in the work folder, and a test that has one is not run again: delete `tenfold.jsonl` to start afresh,
or give `--retry` to repeat the failures. This file is also the pytest plugin that picks tests and notes results.
"""

import argparse
import collections
import json
import os
import random
import re
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

KERAS_3_PARTS = ("layers", "losses", "metrics", "optimizers", "models", "trainers", "callbacks")
KERAS_2_PARTS = ("engine", "layers", "optimizers", "metrics", "losses_test.py", "callbacks_test.py", "saving")
# `RemoteMonitor` posts to whatever listens on a fixed local port. The others need TensorFlow's test clusters.
LEFT_OUT = re.compile(
    r"remote_monitor|RemoteMonitor|(distribution|distributed|pss)_test\.py|_test_(distribution|strategy)_|::test_session$"
)

_failed: set[str] = set()


def pytest_collection_modifyitems(items):
    wanted = set(Path(os.environ["KERAS_TESTS_WANTED"]).read_text().splitlines())
    items[:] = [item for item in items if item.nodeid in wanted]


def pytest_runtest_logreport(report):
    # A test with subtests reports several times, and has failed if any of them has.
    if (report.when == "call" or not report.passed) and report.nodeid not in _failed:
        note(Path(os.environ["KERAS_TESTS_RESULTS"]), report.nodeid, report.outcome, report.longreprtext)
    if report.failed:
        _failed.add(report.nodeid)


def note(results: Path, test: str, outcome: str, detail: str) -> None:
    with results.open("a") as file:
        file.write(json.dumps({"test": test, "outcome": outcome, "detail": detail}) + "\n")


def outcomes(results: Path) -> dict[str, str]:
    rows = map(json.loads, results.read_text().splitlines() if results.exists() else [])
    return {row["test"]: row["outcome"] for row in rows}


def pytest(python: list[str], work: Path, arguments: list[str], **variables: str) -> str:
    options = ["-m", "pytest", "-o", "addopts=", "-q", "--continue-on-collection-errors", "--tb=short"]
    environment = os.environ | {"KERAS_BACKEND": "tensorflow", "KERAS_HOME": str(work / "home")} | variables
    command = [*python, *options, *arguments]
    return subprocess.run(command, cwd=work, env=environment, stdout=subprocess.PIPE, text=True, check=False).stdout


def copy_keras_2_tests(checkout: Path, work: Path) -> Path:
    """Copy the tests with their imports changed, since a release has the checkout's modules under `tf_keras.src`."""
    root = work / "suite"
    for source in (checkout / "tf_keras").rglob("*_test.py"):
        text = re.sub(r"(?m)^(\s*(?:from|import) tf_keras)\b(?!\.protobuf)", r"\1.src", source.read_text("utf-8"))
        copy = root / "keras_2" / source.relative_to(checkout / "tf_keras")
        copy.parent.mkdir(parents=True, exist_ok=True)
        copy.write_text(text, "utf-8")
    (root / "pytest.ini").write_text("[pytest]\npython_functions =\npython_classes =\n")
    return root


def collect(python: list[str], folders: list[str], work: Path) -> list[str]:
    """The tests that TensorFlow can collect, so one that tenfold cannot is a failure."""
    listed = work / "tests.txt"
    if not listed.exists():
        listing = pytest(python, work, ["--collect-only", *folders])
        (work / "collection.log").write_text(listing)
        listed.write_text("\n".join(sorted(re.findall(r"(?m)^keras(?:_2)?/.*::.*", listing))))
    return [test for test in listed.read_text().splitlines() if not LEFT_OUT.search(test)]


def sample(tests: list[str], size: int, seed: int) -> list[str]:
    """Each test is as likely as any other, and each file has its share: they are evenly spaced from a random start."""
    step = max(1, len(tests) / size)
    start = random.Random(seed).random() * step
    return [tests[int(start + step * at)] for at in range(min(size, len(tests)))]


def run(
    python: list[str], checkout: Path, work: Path, side: str, tests: list[str], jobs: int = 1, **variables: str
) -> None:
    wanted, results = work / f"{side}.wanted", work / f"{side}.jsonl"
    wanted.write_text("\n".join(tests))
    path = os.pathsep.join(filter(None, [str(Path(__file__).resolve().parent), os.environ.get("PYTHONPATH")]))
    variables |= {"KERAS_TESTS_WANTED": str(wanted), "KERAS_TESTS_RESULTS": str(results), "PYTHONPATH": path}
    files = sorted({str(checkout / test.partition("::")[0]) for test in tests})

    def share(job: int) -> str:
        return pytest(python, work, ["-p", "keras_tests", "--timeout=300", *files[job::jobs]], **variables)

    with ThreadPoolExecutor(jobs) as pool:
        (work / f"{side}.log").write_text("".join(pool.map(share, range(min(jobs, len(files))))))


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("checkout", type=Path, help="a checkout of the repository of Keras 3 or of Keras 2")
    parser.add_argument("python", help="an interpreter that has TensorFlow")
    parser.add_argument("work", type=Path, help="a folder for the list of tests, the logs and the results")
    parser.add_argument("--retry", action="store_true", help="run the tests that failed on tenfold again")
    parser.add_argument("--jobs", type=int, default=1, help="how many processes run tests on tenfold")
    parser.add_argument("--sample", type=int, metavar="N", help="run only N tests, spread over all the files")
    parser.add_argument("--seed", type=int, default=0, help="which sample to take")
    options = parser.parse_args()
    work, tensorflow = options.work.resolve(), [options.python]
    checkout = options.checkout.resolve()
    work.mkdir(exist_ok=True)
    if (checkout / "tf_keras").is_dir():
        checkout = copy_keras_2_tests(checkout, work)
        folders = [f"{checkout}/keras_2/{part}" for part in KERAS_2_PARTS]
        os.environ.update(TF_USE_LEGACY_KERAS="1", PYTEST_ADDOPTS="--import-mode=importlib")
        plugins = {"PYTEST_PLUGINS": "keras2_harness"}
    else:
        folders, plugins = [f"{checkout}/keras/src/{part}" for part in KERAS_3_PARTS], {}
    tests = collect(tensorflow, folders, work)
    tests = sample(tests, options.sample, options.seed) if options.sample else tests

    ours = outcomes(work / "tenfold.jsonl")
    pending = [test for test in tests if test not in ours or (options.retry and ours[test] == "failed")]
    run([sys.executable, "-m", "tenfold", "run"], checkout, work, "tenfold", pending, options.jobs, **plugins)
    ours = outcomes(work / "tenfold.jsonl")
    others = [test for test in tests if ours.get(test) != "passed"]
    theirs = outcomes(work / "tensorflow.jsonl")
    run(tensorflow, checkout, work, "tensorflow", [test for test in others if test not in theirs])
    theirs = outcomes(work / "tensorflow.jsonl")

    print(*(f"FAILS {test}" for test in others if theirs.get(test) == "passed"), sep="\n")
    print(f"{len(tests) - len(others)} of {len(tests)} pass on tenfold. Of the others:")
    pairs = collections.Counter((ours.get(test, "not run"), theirs.get(test, "not run")) for test in others)
    for (here, there), count in sorted(pairs.items()):
        print(f"{count:5} {here} on tenfold, {there} on TensorFlow")
    passed, missed = len(tests) - len(others), sum(theirs.get(test) == "passed" for test in others)
    print(f"{passed / max(1, passed + missed):.1%} pass, leaving out those that pass on neither.")


if __name__ == "__main__":
    main()
