"""Loading a published model's weights, which are in PyTorch's layout."""

import huggingface_hub
import safetensors.tensorflow
import transformers
from transformers.modeling_tf_pytorch_utils import load_pytorch_state_dict_in_tf2_model


def load(kind, name, **settings):
    """In `transformers` 4.57, `from_pretrained` raises a `TypeError` for such weights, on TensorFlow too."""
    model = kind.from_config(transformers.AutoConfig.from_pretrained(name, **settings))
    model.build_in_name_scope()
    weights = safetensors.tensorflow.load_file(huggingface_hub.hf_hub_download(name, "model.safetensors"))
    return load_pytorch_state_dict_in_tf2_model(model, weights, tf_inputs=False, allow_missing_keys=True)
