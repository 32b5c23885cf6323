"""Workers are processes on this machine, at loopback addresses."""

import json
import socket
from pathlib import Path

import numpy as np
import pytest
from distribute import training
from processes import output_of, python, tenfold_run

import tenfold as tf

PROGRAM = Path(__file__).with_name("on_each_worker.py")
MAKE = "import tenfold as tf; tf.distribute.MultiWorkerMirroredStrategy()"


def two_workers(task, folder):
    return tenfold_run("--workers", 2, PROGRAM, task, folder, TENFOLD_STRICT="1", TENFOLD_START_TIMEOUT="200")


def findings(folder):
    return [json.loads((folder / f"{index}.json").read_text()) for index in range(2)]


def config(*addresses, job="worker", index=0):
    return json.dumps({"cluster": {"worker": addresses}, "task": {"type": job, "index": index}})


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    folder = tmp_path_factory.mktemp("workers")
    for number in range(3):
        (folder / f"{number}.txt").write_text(f"{number}0\n{number}1\n{number}2\n")
    assert output_of(two_workers("everything", folder)) == ""
    return folder


def test_two_workers_train_as_one_replica_would(folder):
    for found in findings(folder):
        np.testing.assert_allclose(found["by hand"], training.descended(17), rtol=1e-4, atol=1e-6)
        np.testing.assert_allclose(found["keras"], training.descended(20), rtol=1e-4, atol=1e-6)


def test_values_cross_between_workers(folder):
    chief, other = findings(folder)
    assert chief["drawn"] == other["drawn"]
    assert np.std(chief["drawn"]) > 0.5
    assert chief["mean"] == other["mean"] == [1.5 * n for n in range(1000)]
    assert chief["repeated"] == other["repeated"] == [0, 3, 6, 9, 3]
    assert chief["words"] == other["words"] == [0, 1, 600]


def test_each_worker_gets_its_share_of_the_input_and_they_end_together(folder):
    assert [found["shared out"] for found in findings(folder)] == [[[0, 1], [4]], [[2, 3], []]]
    assert [found["uneven"] for found in findings(folder)] == [[[0], []], [[0, 1], [2]]]


def test_each_worker_reads_its_own_files_however_they_are_shuffled(folder):
    assert [found["lines"] for found in findings(folder)] == [[0, 1, 2, 20, 21, 22], [10, 11, 12]]


def test_only_the_chief_writes_and_what_it_writes_loads_anywhere(folder):
    assert [path.name for path in folder.glob("written*.index")] == ["written by 0.index"]
    assert [found["total"] for found in findings(folder)] == [3, 3]
    total = tf.Variable(0.0)
    tf.train.Checkpoint(total=total).read(folder / "total").assert_consumed()
    assert total == 3


def test_a_killed_worker_stops_the_other_and_a_restart_resumes(tmp_path):
    killed = two_workers("resume", tmp_path)
    assert killed.returncode
    assert "UnavailableError: Another worker has died" in killed.stderr
    output_of(two_workers("resume", tmp_path))
    for found in findings(tmp_path):
        assert found["first"] == 2
        np.testing.assert_allclose(found["weights"], training.descended(20, epochs=4), rtol=1e-4, atol=1e-6)


@pytest.mark.parametrize(("task", "message"), [("end_early", "Worker 1 has ended"), ("disagree", "out of step")])
def test_a_worker_does_not_wait_for_one_that_does_something_else(tmp_path, task, message):
    process = two_workers(task, tmp_path)
    assert process.returncode == 1
    assert message in process.stderr


def test_a_worker_that_never_arrives_is_an_error():
    with socket.create_server(("127.0.0.1", 0)) as first, socket.create_server(("127.0.0.1", 0)) as second:
        cluster = config(*(f"127.0.0.1:{each.getsockname()[1]}" for each in (first, second)))
        assert "The chief cannot listen" in python("-c", MAKE, TF_CONFIG=cluster).stderr
    process = python("-c", MAKE, TF_CONFIG=cluster, TENFOLD_START_TIMEOUT="1")
    assert process.returncode == 1
    assert "DeadlineExceededError: Not all 2 workers have arrived" in process.stderr


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("{'cluster': {}}", "not JSON"),
        ("[" * 100_000, "malformed"),
        ("[]", "must be JSON objects"),
        ('{"cluster": ["localhost:1"]}', "from jobs to lists"),
        ('{"cluster": {"worker": "localhost:1"}}', "must be a list of addresses"),
        ('{"cluster": {"worker": ["localhost:1"]}}', "no such task"),
        ('{"cluster": {"ps": ["localhost:1"]}}', "but there is 'ps'"),
        ('{"cluster": {"chief": ["localhost:1", "localhost:2"]}}', "only one chief"),
        (config(12345), "must be strings"),
        (config("localhost"), "host:port"),
        (config("localhost:70000"), "host:port"),
        (config("localhost:1", "localhost:1"), "the same address"),
        (config("localhost:1", index=1), "no such task"),
        (config("localhost:1", index="first"), "whole number"),
    ],
    ids=lambda value: value[:40],
)
def test_a_malformed_configuration_says_what_is_wrong(monkeypatch, text, message):
    monkeypatch.setenv("TF_CONFIG", text)
    with pytest.raises(ValueError, match="TF_CONFIG is malformed") as raised:
        tf.distribute.MultiWorkerMirroredStrategy()
    assert message in str(raised.value)


@pytest.mark.parametrize("text", ["", config("localhost:1"), config("localhost:1", "localhost:2", job="evaluator")])
def test_a_task_with_no_others_to_train_with_works_alone(monkeypatch, text):
    monkeypatch.setenv("TF_CONFIG", text)
    found = training.by_hand(tf.distribute.experimental.MultiWorkerMirroredStrategy(), 20)
    np.testing.assert_allclose(found, training.descended(20), rtol=1e-4, atol=1e-6)


def test_clusters_are_described_as_in_tensorflow(monkeypatch):
    cluster = tf.train.ClusterSpec({"worker": ["a:1", "b:2"], "ps": {1: "c:3"}})
    assert repr(cluster) == "ClusterSpec({'ps': {1: 'c:3'}, 'worker': ['a:1', 'b:2']})"
    assert (cluster.job_tasks("ps"), cluster.num_tasks("worker")) == ([None, "c:3"], 2)
    resolvers = tf.distribute.cluster_resolver
    assert resolvers.SimpleClusterResolver(cluster, rpc_layer="grpc").master("worker", 1) == "grpc://b:2"
    monkeypatch.setenv("TF_CONFIG", config("a:1", "b:2", index=1))
    resolver = resolvers.TFConfigClusterResolver()
    assert (resolver.task_type, resolver.task_id, resolver.master()) == ("worker", 1, "b:2")


def test_the_command_stops_the_workers_that_outlast_a_failure():
    program = "import os, sys, time; sys.exit(7) if '\"index\": 1' in os.environ['TF_CONFIG'] else time.sleep(250)"
    process = tenfold_run("--workers=2", "-c", program)
    assert (process.returncode, process.stderr) == (7, "tenfold run: worker 1 exited with status 7.\n")
    assert "must be from 1 to" in tenfold_run("--workers", 0, "-c", "").stderr
