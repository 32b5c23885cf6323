"""Evaluates, trains, generates from and exports tiny models of other architectures in `transformers`."""

import tempfile

import numpy as np
import tensorflow as tf
import transformers as hf
from recorded import check, finish, set_weights

generator = np.random.default_rng(0)
IDS, CLASSES = generator.integers(3, 50, (2, 6), "int32"), np.array([0, 1], "int32")
TEXT = {"input_ids": IDS, "attention_mask": np.ones_like(IDS)}
IMAGES = {"pixel_values": generator.normal(size=(2, 3, 16, 16)).astype("float32")}
SOUND = {"input_features": generator.normal(size=(2, 8, 16)).astype("float32")}

ENCODER = {
    "vocab_size": 50,
    "hidden_size": 16,
    "num_hidden_layers": 1,
    "num_attention_heads": 2,
    "intermediate_size": 8,
}
BOTH = {"vocab_size": 50, "d_model": 16, "pad_token_id": 0, "eos_token_id": 2, "decoder_start_token_id": 1}
for side in ("encoder", "decoder"):
    BOTH |= {f"{side}_layers": 1, f"{side}_attention_heads": 2, f"{side}_ffn_dim": 8}
WHISPER = {"num_mel_bins": 8, "max_source_positions": 8, "begin_suppress_tokens": None, "bos_token_id": 1}
FAMILIES = [
    (hf.TFBertForMaskedLM, ENCODER, TEXT, IDS),
    (hf.TFDebertaV2ForSequenceClassification, ENCODER | {"pooler_hidden_size": 16}, TEXT, CLASSES),
    (hf.TFViTForImageClassification, ENCODER | {"image_size": 16, "patch_size": 8}, IMAGES, CLASSES),
    (hf.TFT5ForConditionalGeneration, BOTH | {"d_kv": 8, "d_ff": 8, "num_layers": 1, "num_heads": 2}, TEXT, IDS),
    (hf.TFBartForConditionalGeneration, BOTH, TEXT, IDS),
    (hf.TFWhisperForConditionalGeneration, BOTH | WHISPER, SOUND, IDS),
]

for kind, settings, arrays, labels in FAMILIES:
    model, name = kind(kind.config_class(**settings)), kind.config_class.model_type
    inputs = {key: tf.constant(value) for key, value in arrays.items()}
    model.build_in_name_scope()
    set_weights(model.trainable_weights)
    model.compile("adam")
    data = tf.data.Dataset.from_tensors({**inputs, "labels": labels})
    check(f"{name}: loss", before := model.evaluate(data, verbose=0))
    if model.config.is_encoder_decoder:
        check(f"{name}: tokens", tf.function(model.generate, jit_compile=True)(**inputs, max_new_tokens=4))
    # With dropout, the steps differ from TensorFlow's.
    model.fit(data, epochs=3, verbose=0)
    assert model.evaluate(data, verbose=0) < before
    if name == "bert":
        with tempfile.TemporaryDirectory() as folder:
            model.save_pretrained(folder, saved_model=True)
            serve = tf.saved_model.load(f"{folder}/saved_model/1").signatures["serving_default"]
        served = serve(**inputs, token_type_ids=tf.zeros_like(IDS))
        np.testing.assert_allclose(served["logits"], model(inputs).logits, atol=1e-5)
finish()
