"""Generates text with DistilGPT2 in each way, eagerly and compiled."""

import numpy as np
import pretrained
import tensorflow as tf
import transformers
from recorded import RECORDING, check, finish, timed

NAME = "distilbert/distilgpt2"
PROMPTS = {
    "first call": ["The weather today is", "Once upon a time, a"],
    "second call": ["My favourite food is", "In the beginning"],
}
WAYS = {
    "greedy": {},
    "sampled": {"do_sample": True, "top_k": 20, "top_p": 0.9, "temperature": 0.8, "seed": [1, 2]},
    "beam": {"num_beams": 2},
}

tokenizer = transformers.AutoTokenizer.from_pretrained(NAME, padding_side="left", pad_token="<|endoftext|>")
with timed("load"):
    model = pretrained.load(transformers.TFAutoModelForCausalLM, NAME)
compiled = tf.function(model.generate, jit_compile=True)


def encoded(texts):
    return tokenizer(texts, padding="max_length", max_length=8, return_tensors="tf")


for way, options in WAYS.items():
    options = {"max_new_tokens": 8, "pad_token_id": tokenizer.pad_token_id, **options}
    for call, texts in PROMPTS.items():
        # TensorFlow's draws for the later rows of a large batch depend on how it shares them among threads.
        inputs = encoded(texts[:1] if way == "sampled" else texts)
        with timed(f"{way}, eager, {call}"):
            tokens = model.generate(**inputs, **options).numpy()
        check(f"{way}, {call}", tokens)
        with timed(f"{way}, compiled, {call}"):
            from_compiled = compiled(**inputs, **options).numpy()
        # Compiled, TensorFlow draws other numbers than it does eagerly.
        if not (RECORDING and way == "sampled"):
            np.testing.assert_array_equal(from_compiled, tokens)

penalties = {"repetition_penalty": 1.3, "no_repeat_ngram_size": 2, "min_length": 12}
check("penalised", model.generate(**encoded(PROMPTS["first call"]), max_new_tokens=8, **penalties))
finish()
