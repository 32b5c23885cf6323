"""Generates text with DistilGPT2 in each way, eagerly and compiled."""

import pretrained
import tensorflow as tf
import transformers
from recorded import check, finish, timed

NAME = "distilbert/distilgpt2"
WAYS = {
    "greedy": {},
    "sampled": {"do_sample": True, "top_k": 20, "top_p": 0.9, "temperature": 0.8, "seed": [1, 2]},
    "beam": {"num_beams": 2},
}

tokenizer = transformers.AutoTokenizer.from_pretrained(NAME, padding_side="left", pad_token="<|endoftext|>")
with timed("load"):
    model = pretrained.load(transformers.TFAutoModelForCausalLM, NAME)
prompts, others = (
    tokenizer(texts, padding="max_length", max_length=8, return_tensors="tf")
    for texts in (["The weather today is", "Once upon a time, a"], ["My favourite food is", "In the beginning"])
)
compiled = tf.function(model.generate, jit_compile=True)
for way, options in WAYS.items():
    options = {"max_new_tokens": 8, "pad_token_id": tokenizer.pad_token_id, **options}
    for name, generate, inputs in [
        (f"{way}, eager", model.generate, prompts),
        (f"{way}, compiled, first call", compiled, prompts),
        (f"{way}, compiled, second call", compiled, others),
    ]:
        with timed(name):
            tokens = generate(**inputs, **options).numpy()
        check(name, tokenizer.batch_decode(tokens, skip_special_tokens=True))

tokens = model.generate(**prompts, max_new_tokens=8, repetition_penalty=1.3, no_repeat_ngram_size=2, min_length=12)
check("penalised", tokens)
finish()
