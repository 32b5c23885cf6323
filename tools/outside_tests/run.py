"""Run a library's own tests on tenfold, and those that do not pass on TensorFlow too.

    python tools/outside_tests/run.py CHECKOUT TENSORFLOW_PYTHON WORK_FOLDER [--files N] [--sample N] [--seed S]

The checkout is of keras-team/keras, keras-team/tf-keras or tensorflow/probability. Both interpreters need pytest,
pytest-timeout and whatever the tests import: pandas, grain, jax and torch for Keras, and hypothesis, mock and mpmath
for TensorFlow Probability.
Results gather in the work folder, and a test that has one is not run again: delete `tenfold.jsonl` to start afresh,
or give `--retry` to repeat the failures.
"""

import argparse
import collections
import itertools
import os
import random
import re
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

from recording import outcomes
from suites import Suite, suite_in

# `RemoteMonitor` posts to whatever listens on a fixed local port. The others need TensorFlow's test clusters.
LEFT_OUT = re.compile(
    r"remote_monitor|RemoteMonitor|^keras.*((distribution|distributed|pss)_test\.py|_test_(distribution|strategy)_)"
    r"|::test_session$"
)


def file_of(test: str) -> str:
    return test.partition("::")[0]


def sample(items: list[str], size: int | None, seed: int | str) -> list[str]:
    """Each is as likely as any other, and each stretch has its share: they are evenly spaced from a random start."""
    if size is None:
        return items
    step = max(1, len(items) / size)
    start = random.Random(seed).random() * step
    return [items[int(start + step * at)] for at in range(min(size, len(items)))]


class Runner:
    def __init__(self, suite: Suite, work: Path, options: argparse.Namespace) -> None:
        self.suite, self.work, self.options = suite, work, options

    def pytest(self, side: str, arguments: list[str], **variables: str) -> str:
        python = [sys.executable, "-m", "tenfold", "run"] if side == "tenfold" else [self.options.python]
        fixed = ["-m", "pytest", "-o", "addopts=", "-q", "--continue-on-collection-errors", "--tb=short"]
        if side == "tenfold" and self.suite.own_plugin:
            variables["PYTEST_PLUGINS"] = self.suite.own_plugin
        path = os.pathsep.join(filter(None, [str(Path(__file__).resolve().parent), os.environ.get("PYTHONPATH")]))
        variables |= {"KERAS_BACKEND": "tensorflow", "KERAS_HOME": str(self.work / "home"), "PYTHONPATH": path}
        environment = os.environ | self.suite.variables | variables
        command = [*python, *fixed, *arguments]
        done = subprocess.run(command, cwd=self.work, env=environment, stdout=subprocess.PIPE, text=True, check=False)
        return done.stdout

    def files(self) -> list[str]:
        root, found = self.suite.root, []
        for part in self.options.parts or self.suite.parts.split():
            place = root / self.suite.package / part
            if not place.exists():
                raise SystemExit(f"The checkout has no tests in `{part}`. Its usual parts are: {self.suite.parts}.")
            found += [place] if place.is_file() else place.rglob("*_test.py")
        return sorted({str(file.relative_to(root)) for file in found})

    def collect(self, files: list[str]) -> list[str]:
        """The tests that TensorFlow can collect, so one that tenfold cannot is a failure. A file is collected once."""
        listed = self.work / "tests.txt"
        known = listed.read_text().splitlines() if listed.exists() else []
        if new := sorted(set(files) - set(map(file_of, known))):
            listing = self.pytest("tensorflow", ["--collect-only", *(str(self.suite.root / file) for file in new)])
            (self.work / "collection.log").write_text(listing)
            tests = re.findall(rf"(?m)^{self.suite.package}/.*::.*", listing)
            # A file by itself marks one that has been tried. If none gave a test, the set-up is at fault.
            known += tests + new if tests else []
            listed.write_text("\n".join(sorted(known)))
        chosen = set(files)
        return sorted(test for test in known if "::" in test and file_of(test) in chosen and not LEFT_OUT.search(test))

    def choose(self) -> list[str]:
        options = self.options
        tests = self.collect(sample(self.files(), options.files, options.seed))
        tests = [test for test in tests if re.search(options.match, test)]
        if options.per_file:
            groups = [(file, list(group)) for file, group in itertools.groupby(tests, file_of)]
            tests = [
                test
                for file, group in groups
                for test in random.Random(f"{options.seed} {file}").sample(group, min(options.per_file, len(group)))
            ]
        return sample(tests, options.sample, options.seed)

    def run(self, side: str, tests: list[str], jobs: int = 1) -> None:
        """A test that ends its process has failed, and a new process takes up the rest."""
        wanted, results, log = (self.work / f"{side}.{suffix}" for suffix in ("wanted", "jsonl", "log"))
        log.write_text("")
        arguments = ["-p", "recording", f"--timeout={self.options.timeout}"]
        variables = {"OUTSIDE_TESTS_WANTED": str(wanted), "OUTSIDE_TESTS_RESULTS": str(results)}
        while tests:
            wanted.write_text("\n".join(tests))
            start = results.stat().st_size if results.exists() else 0
            files = sorted({str(self.suite.root / file_of(test)) for test in tests})
            shares = [files[job::jobs] for job in range(min(jobs, len(files)))]
            with ThreadPoolExecutor(jobs) as pool, log.open("a") as output:
                output.writelines(pool.map(lambda share: self.pytest(side, [*arguments, *share], **variables), shares))
            done = outcomes(results, start)
            if not done:
                print(f"{len(tests)} tests could not be run on {side}. {log} may say why.", file=sys.stderr)
                return
            tests = [test for test in tests if test not in done]

    def results(self, side: str) -> dict[str, str]:
        return outcomes(self.work / f"{side}.jsonl")


def report(tests: list[str], ours: dict[str, str], theirs: dict[str, str]) -> None:
    others = [test for test in tests if ours.get(test) != "passed"]
    missed = [test for test in others if theirs.get(test) == "passed"]
    passed = len(tests) - len(others)
    print(*(f"FAILS {test}" for test in missed), sep="\n")
    print(f"{passed} of {len(tests)} pass on tenfold. Of the others:")
    pairs = collections.Counter((ours.get(test, "not run"), theirs.get(test, "not run")) for test in others)
    for (here, there), count in sorted(pairs.items()):
        print(f"{count:5} {here} on tenfold, {there} on TensorFlow")
    print(f"{passed / max(1, passed + len(missed)):.1%} pass, leaving out those that pass on neither.")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("checkout", type=Path, help="a checkout of the library's repository")
    parser.add_argument("python", help="an interpreter that has TensorFlow")
    parser.add_argument("work", type=Path, help="a folder for the list of tests, the logs and the results")
    parser.add_argument("--parts", nargs="+", metavar="PART", help="folders or files of the library, such as `mcmc`")
    parser.add_argument("--files", type=int, metavar="N", help="collect and run only N of the files")
    parser.add_argument("--match", default="", metavar="PATTERN", help="run only the tests whose names have this")
    parser.add_argument("--per-file", type=int, metavar="N", help="run at most N tests of each file")
    parser.add_argument("--sample", type=int, metavar="N", help="run only N tests, spread over all those")
    parser.add_argument("--seed", type=int, default=0, help="which sample to take")
    parser.add_argument("--timeout", type=int, default=300, metavar="SECONDS", help="the time limit of each test")
    parser.add_argument("--retry", action="store_true", help="run the tests that failed only on tenfold again")
    parser.add_argument("--jobs", type=int, default=1, help="how many processes run tests on tenfold")
    options = parser.parse_args()
    work = options.work.resolve()
    work.mkdir(exist_ok=True)
    runner = Runner(suite_in(options.checkout.resolve(), work), work, options)
    tests = runner.choose()

    ours, theirs = runner.results("tenfold"), runner.results("tensorflow")
    missed = {test for test in ours if ours[test] != "passed" and theirs.get(test, "passed") == "passed"}
    runner.run(
        "tenfold", [test for test in tests if test not in ours or (options.retry and test in missed)], options.jobs
    )
    ours = runner.results("tenfold")
    runner.run("tensorflow", [test for test in tests if ours.get(test) != "passed" and test not in theirs])
    report(tests, ours, runner.results("tensorflow"))


if __name__ == "__main__":
    main()
