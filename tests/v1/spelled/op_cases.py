"""Calls that mean something else in TensorFlow 2, or nothing. Each is its own name."""

# ruff: noqa: E501

import numpy as np


def wave(*shape):
    return np.sin(np.arange(1, np.prod(shape) + 1) * 1.7).reshape(shape).astype(np.float32)


def gradient(tf, function, x):
    with tf.GradientTape() as tape:
        tape.watch(x := tf.constant(x))
        y = function(x)
    return tape.gradient(y, x, unconnected_gradients="zero")


def written(tf, write, *arguments):
    with tf.init_scope():
        variable = tf.compat.v2.Variable([[1.0, 2.0], [3.0, 4.0]])
    return tf.identity(write(variable, *arguments))


VALUES = {
    "wave": wave,
    "gradient": gradient,
    "written": written,
    "m": wave(2, 3),
    "image": wave(1, 4, 4, 2),
    "kernel": wave(2, 2, 2, 1),
    "volume": wave(1, 2, 2, 2, 1),
    "shards": [wave(3, 2), wave(2, 2) * 2],
    "ones": [1, 1, 1, 1],
    "twos": [1, 2, 2, 1],
    "sampled": ([1, 4], [[0.5], [0.25]], [0.3, 0.2]),
}
CALLS = """
tf.reduce_sum(m, reduction_indices=1, keep_dims=True)
tf.math.reduce_max(m, 0, None, 'name')
tf.argmax(m, dimension=1), tf.arg_min(m, 0, tf.int32), tf.argmin(m, 1, 'name')
tf.to_float([1]), tf.to_int32([1.5]), tf.to_int64([1.5]), tf.to_double([1])
tf.div([7, -7], 2), tf.div(7.0, tf.constant(2.0)), tf.floor_div(7.0, 2.0), tf.log(2.0), tf.mod(7, 4)
tf.ones_like(m, tf.int32, 'name', False), tf.zeros_like(tensor=m)
tf.where([True, False], m, -m), tf.where(m > 0, m, -m), tf.where(m > 0), tf.where_v2([True, False, True], m, 0)
tf.batch_to_space(wave(4, 1, 1, 1), [[0, 0], [0, 0]], 2), tf.space_to_batch(image, [[0, 0], [0, 0]], 2)
tf.depth_to_space(wave(1, 1, 1, 4), 2, 'name'), tf.space_to_depth(image, 2, 'name')
tf.bincount([[1, 1], [3, 0]]), tf.confusion_matrix([0, 1], [1, 1], 2, tf.float32, 'name', [2.0, 3.0])
tf.boolean_mask(m, [True, False, True], 'name', 1), tf.gather(m, [1], None, 'name', 1), tf.batch_gather(m, [[2], [0]])
tf.gather_nd(m, [[1], [0]], 'name', 1), tf.pad(m, [[1, 0], [0, 0]], 'CONSTANT', 'name', 5)
tf.convert_to_tensor(1, None, 'name', tf.float32), tf.shape(m, 'name', tf.int64), tf.size(m, 'name', tf.int64)
tf.count_nonzero(m > 0, reduction_indices=[1], keep_dims=True), tf.norm(m, axis=1, keep_dims=True)
tf.decode_csv(['1,x'], [[0], [2]], ',', True, 'name', 'x'), tf.decode_raw(bytes=b'ab', out_type=tf.uint8)
tf.expand_dims(m, dim=1), tf.squeeze(image, squeeze_dims=[0]), tf.transpose(m, None, 'name')
tf.extract_image_patches(image, twos, twos, ones, 'VALID'), tf.clip_by_average_norm(m, 0.1)
tf.reverse_sequence(m, [2, 3], seq_dim=1), tf.setdiff1d([1, 2, 3], [2], tf.int64)
tf.reduce_join([['a', 'b']], 1, True, '-'), tf.string_to_number(string_tensor='1.5'), tf.substr('hello', 1, 2, 'name')
tf.string_split(['a b', 'c,d  e'], ' ,'), tf.string_split(['a,,b', ''], delimiter=',', skip_empty=False)
tf.string_split(['a b', ''], result_type='RaggedTensor'), tf.strings.split('a b'), tf.strings.split(['a<>b'], '<>')
tf.strings.length('é', 'name'), tf.string_to_hash_bucket(['a'], 7), tf.string_join(['a', 'b'])
tf.py_func(lambda x: x * 2, [m], tf.float32), tf.verify_tensor_all_finite(m, 'message')
tf.sparse_reduce_sum(tf.sparse.from_dense(m), reduction_axes=1, keep_dims=True)
tf.sparse_reduce_max_sparse(tf.sparse.from_dense(m), 0), tf.sparse_to_dense([[0, 1]], [2, 2], 5.0, -1.0)
tf.sparse_concat(1, [tf.sparse.from_dense(m)] * 2, 'name'), tf.sparse_matmul(m, m, True)
tf.sparse_split(sp_input=tf.sparse.from_dense(m), num_split=2, axis=0)
tf.sparse_add(tf.sparse.from_dense(m), tf.sparse.from_dense(m), thresh=1.0)
tf.sparse_segment_sum(m, [0, 1], [0, 0], 'name', 2)
tf.sparse_merge(tf.sparse.from_dense([[3, 1], [2, 0]]), tf.sparse.from_dense([[0.5, 1.5], [2.5, 0]]), 4)
tf.cond(tf.constant(True), fn1=lambda: [tf.constant(1)], fn2=lambda: [tf.constant(2)]) + 1
tf.while_loop(lambda i, j: i < 9, lambda i, j: [i + 1, j + 2], [0, 0], None, 1, True, False, 'name', 3)
written(tf, tf.assign, [[0, 1], [2, 3]]), written(tf, tf.assign_sub, [[1, 1], [2, 3]])
written(tf, tf.scatter_add, [1, 1], [[1, 1], [2, 3]]), written(tf, tf.scatter_update, [0], 7)
written(tf, tf.scatter_nd_sub, [[1, 0]], [5]), written(tf, tf.batch_scatter_update, [[1], [0]], [[8], [9]])
[tf.image.resize_images(image[0], [3, 5], method) for method in range(4)]
tf.image.resize(image, [3, 3], align_corners=True), tf.image.resize(image[:, :2], [9, 2], preserve_aspect_ratio=True)
tf.image.resize(tf.ones([2, 2, 1], tf.uint8), [2, 2]), tf.image.resize_image_with_pad(image, 3, 5)
tf.image.resize_bilinear(image, [2, 3], half_pixel_centers=True), tf.image.resize_nearest_neighbor(image, [3, 3], True)
tf.image.crop_and_resize(image, [[0, 0, 0.5, 1]], box_ind=[0], crop_size=[2, 2])
tf.image.extract_glimpse(image, [2, 2], [[2.0, 2.0]], False, False), tf.image.draw_bounding_boxes(wave(1, 3, 3, 1), [[[0, 0, 1, 1]]])
tf.nn.conv2d(image, filter=kernel, strides=twos, padding='SAME', use_cudnn_on_gpu=False)
tf.nn.conv1d(value=image[0], filters=kernel[0], stride=2, padding='VALID', data_format='NHWC')
tf.nn.convolution(image, kernel, 'VALID', dilation_rate=[2, 2]), tf.nn.depthwise_conv2d(image, kernel, ones, 'VALID', [2, 2])
tf.nn.conv2d_transpose(value=wave(1, 2, 2, 1), filter=kernel, output_shape=[1, 4, 4, 2], strides=twos)
tf.nn.conv2d_backprop_input([1, 4, 4, 2], kernel, wave(1, 2, 2, 1), twos, 'SAME')
tf.nn.conv2d_backprop_filter(image, [2, 2, 2, 1], wave(1, 2, 2, 1), twos, 'SAME')
tf.nn.conv3d(volume, wave(2, 2, 2, 1, 1), [1] * 5, 'SAME'), tf.nn.conv3d_transpose(volume, wave(1, 1, 1, 1, 1), volume.shape, [1] * 5)
tf.nn.separable_conv2d(image, kernel, wave(1, 1, 2, 1), ones, 'VALID', [2, 2])
tf.nn.max_pool(value=image, ksize=twos, strides=twos, padding='SAME'), tf.nn.avg_pool(image, 2, 2, 'VALID')
tf.nn.pool(image, [2, 2], 'AVG', 'VALID', [2, 2]), tf.nn.max_pool_with_argmax(image, twos, twos, 'VALID', 'NHWC', tf.int64)
tf.nn.dilation2d(image, kernel[..., 0], twos, ones, 'VALID'), tf.nn.erosion2d(image, kernel[..., 0], twos, ones, 'VALID')
tf.nn.dropout(m, 1.0), tf.nn.dropout(m, rate=0.0), tf.reduce_max(tf.nn.dropout(tf.ones([99]), 0.25))
tf.nn.in_top_k(m, [0, 1], 1), tf.nn.softmax(m, dim=0), tf.nn.crelu(m, 'name', 0), tf.nn.moments(m, [0], keep_dims=True)
tf.nn.xw_plus_b(m, m.T, [1.0, -9.0]), tf.nn.relu_layer(m, m.T, [1.0, -9.0])
gradient(tf, lambda labels: tf.nn.softmax_cross_entropy_with_logits(labels=labels, logits=m), abs(m))
gradient(tf, lambda labels: tf.nn.softmax_cross_entropy_with_logits_v2(labels, m, dim=0), abs(m))
tf.nn.weighted_cross_entropy_with_logits(targets=abs(m), logits=m, pos_weight=2.0)
tf.nn.fused_batch_norm(image, [1.0, 2.0], [0.0, 1.0]), tf.nn.fused_batch_norm(image, m[0, :2], m[1, :2], [0.0, 1.0], [1.0, 2.0], is_training=False)[0]
tf.nn.ctc_loss(tf.sparse.from_dense([[1, 1], [1, 0]]), wave(4, 2, 3), [4, 3]), tf.nn.ctc_beam_search_decoder(wave(4, 2, 3), [4, 3])
tf.nn.embedding_lookup(shards, [0, 1, 2, 3, 4]), tf.nn.embedding_lookup(shards, [[1, 3]], 'div')
tf.nn.embedding_lookup_sparse(shards, tf.sparse.from_dense([[1, 2], [3, 0]]), None, combiner='sum')
tf.nn.safe_embedding_lookup_sparse(shards, tf.sparse.from_dense(tf.constant([[1, 2], [0, 0]], tf.int64)), default_id=3, partition_strategy='mod')
tf.nn.nce_loss(shards, tf.constant(wave(5)), tf.constant([[2], [3]], tf.int64), wave(2, 2), 2, 5, sampled_values=sampled)
tf.nn.sampled_softmax_loss(shards, tf.constant(wave(5)), tf.constant([[2], [3]], tf.int64), wave(2, 2), 2, 5, sampled_values=sampled)
tf.constant_initializer([1, 2])([2, 1]), tf.ones_initializer(tf.int32)([2]), tf.initializers.identity(2.0)([2, 3])
tf.round(tf.math.reduce_std(tf.random_normal_initializer()([9999]))), tf.round(tf.reduce_max(tf.random_uniform_initializer()([999])))
[tf.round(10 * tf.math.reduce_std(each([4, 5, 5000]))) for each in (tf.initializers.he_normal(), tf.initializers.lecun_uniform())]
[tf.round(10 * tf.reduce_max(each([4, 5000]))) for each in (tf.uniform_unit_scaling_initializer(), tf.truncated_normal_initializer())]
tf.round(tf.reduce_max(tf.glorot_uniform_initializer()([100, 50])) * 100), tf.round(tf.norm(tf.orthogonal_initializer(2.0)([2, 3]), axis=1))
"""

CASES = {call: lambda tf, call=call: eval(call, {"tf": tf, **VALUES}) for call in CALLS.strip().splitlines()}
