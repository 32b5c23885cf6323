"""TensorFlow Probability imports Keras 2, so its checks run in a process of their own."""

from pathlib import Path

from processes import ROOT, python


def test_what_was_stored_with_the_first_releases_distributions_opens():
    done = python("-m", "pytest", "-q", "--tb=short", Path(__file__).with_name("probability_checks.py"), cwd=ROOT)
    assert done.returncode == 0, done.stdout
