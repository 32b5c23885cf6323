import logging

import pytest
from processes import output_of, tenfold_run

import tenfold as tf

v1 = tf.compat.v1


def test_messages_are_logged_by_level_and_by_count_with_the_callers_line(caplog):
    with caplog.at_level(logging.NOTSET, "tensorflow"):
        v1.logging.set_verbosity(v1.logging.INFO)
        v1.logging.debug("hidden")
        v1.logging.warn("%d apples", 2)
        for step in range(5):
            v1.logging.log_every_n(v1.logging.INFO, "every %d", 3, step)
            v1.logging.log_first_n(v1.logging.ERROR, "first %d", 1, step)
        assert v1.logging.get_verbosity() == 20
    assert caplog.messages == ["2 apples", "every 0", "first 0", "every 3"]
    assert {record.pathname for record in caplog.records} == {__file__}


@pytest.mark.cpu_only
def test_a_config_sets_the_threads_and_the_number_of_cpus():
    code = """if True:
        import tensorflow as tf
        from tensorflow.python.client import device_lib
        config = tf.compat.v1.ConfigProto(device_count={"CPU": 2}, intra_op_parallelism_threads=1)
        print([device.name for device in device_lib.list_local_devices(config)])
        print(tf.config.threading.get_intra_op_parallelism_threads())
    """
    assert output_of(tenfold_run("-c", code)) == "['/device:CPU:0', '/device:CPU:1']\n1\n"


def test_a_config_chooses_the_gpus_and_how_their_memory_is_taken():
    code = """if True:
        import tensorflow as tf
        from tensorflow.python.client import device_lib
        config = tf.compat.v1.ConfigProto(gpu_options={"allow_growth": True, "visible_device_list": "1"})
        for device in device_lib.list_local_devices(config):
            print(device.name, device.device_type, device.physical_device_desc[:9])
        print(tf.config.experimental.get_memory_growth(tf.config.get_visible_devices("GPU")[0]))
    """
    printed = output_of(tenfold_run("-c", code, TENFOLD_STAND_IN_GPUS="2", JAX_PLATFORMS="cpu"))
    assert printed.splitlines() == ["/device:CPU:0 CPU ", "/device:GPU:0 GPU device: 1", "True"]
