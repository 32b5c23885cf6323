import pytest

import tenfold as tf


@pytest.mark.parametrize(("factors", "order"), [([2, 3], [3]), ([2, 2], [3]), ([2], [2]), ([4, 2, 2], [2])])
def test_what_lu_could_not_have_given_is_refused(factors, order):
    with pytest.raises(ValueError):
        tf.linalg.lu_reconstruct(tf.ones(factors), tf.zeros(order, tf.int32), validate_args=True)
