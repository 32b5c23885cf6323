"""`tf.compat.v1.nn`: the functions of networks that TensorFlow 2 changed or dropped."""

from tenfold._compat.namespaces import publish as _publish
from tenfold._src.v1.spelling.networks import (
    ctc_beam_search_decoder as ctc_beam_search_decoder,
    ctc_loss as ctc_loss,
    dropout as dropout,
    embedding_lookup as embedding_lookup,
    embedding_lookup_sparse as embedding_lookup_sparse,
    fused_batch_norm as fused_batch_norm,
    nce_loss as nce_loss,
    relu_layer as relu_layer,
    safe_embedding_lookup_sparse as safe_embedding_lookup_sparse,
    sampled_softmax_loss as sampled_softmax_loss,
    softmax_cross_entropy_with_logits as softmax_cross_entropy_with_logits,
    xw_plus_b as xw_plus_b,
)
from tenfold._src.v1.training.recurrent import (
    bidirectional_dynamic_rnn as bidirectional_dynamic_rnn,
    dynamic_rnn as dynamic_rnn,
    raw_rnn as raw_rnn,
    static_bidirectional_rnn as static_bidirectional_rnn,
    static_rnn as static_rnn,
)

_publish(__name__)
