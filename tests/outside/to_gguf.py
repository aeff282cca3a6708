"""`to_gguf.py NAME FILE` fetches a SmolLM2 from the model hub and writes it for llama.cpp.

llama.cpp's own converter needs PyTorch. `make test-model` installs what this one imports.
"""

import json
import sys
from pathlib import Path

import gguf
import numpy as np
import safetensors
from huggingface_hub import snapshot_download

_FILES = ["config.json", "tokenizer.json", "tokenizer_config.json", "model.safetensors"]


def add_sizes(writer, config):
    writer.add_context_length(config["max_position_embeddings"])
    writer.add_block_count(config["num_hidden_layers"])
    writer.add_embedding_length(config["hidden_size"])
    writer.add_feed_forward_length(config["intermediate_size"])
    writer.add_head_count(config["num_attention_heads"])
    writer.add_head_count_kv(config["num_key_value_heads"])
    writer.add_layer_norm_rms_eps(config["rms_norm_eps"])
    writer.add_rope_freq_base(config["rope_theta"])


def add_vocabulary(writer, folder):
    tokenizer = json.loads((folder / "tokenizer.json").read_bytes())
    ids = tokenizer["model"]["vocab"]
    tokens = sorted(ids, key=ids.get)
    special = {token["content"] for token in tokenizer["added_tokens"]}
    kinds = gguf.TokenType
    writer.add_tokenizer_model("gpt2")
    writer.add_tokenizer_pre("smollm")
    writer.add_token_list(tokens)
    writer.add_token_types([kinds.CONTROL if t in special else kinds.NORMAL for t in tokens])
    gguf.SpecialVocab(folder, load_merges=True).add_to_gguf(writer, quiet=True)


def add_weights(writer, folder, config):
    names = gguf.get_tensor_name_map(gguf.MODEL_ARCH.LLAMA, config["num_hidden_layers"])
    half_head = config["hidden_size"] // config["num_attention_heads"] // 2
    eight_bits = gguf.GGMLQuantizationType.Q8_0
    for key, tensor in safetensors.deserialize((folder / "model.safetensors").read_bytes()):
        # NumPy has no bfloat16, which is the upper half of a float32.
        assert tensor["dtype"] == "BF16", key
        upper = np.frombuffer(tensor["data"], "<u2").astype(np.uint32)
        values = (upper << 16).view(np.float32).reshape(tensor["shape"])
        if ".q_proj." in key or ".k_proj." in key:
            # The rows that rotate together are half a head apart here, and neighbours there.
            paired = values.reshape(-1, 2, half_head, values.shape[1]).swapaxes(1, 2)
            values = paired.reshape(values.shape)
        name = names.get_name(key, try_suffixes=[".weight"])
        if values.ndim == 1:
            writer.add_tensor(name, values)
        else:
            writer.add_tensor(name, gguf.quantize(values, eight_bits), raw_dtype=eight_bits)


def convert(name, file):
    folder = Path(snapshot_download(name, allow_patterns=_FILES))
    config = json.loads((folder / "config.json").read_bytes())
    writer = gguf.GGUFWriter(file, "llama")
    add_sizes(writer, config)
    add_vocabulary(writer, folder)
    add_weights(writer, folder, config)
    writer.write_header_to_file()
    writer.write_kv_data_to_file()
    writer.write_tensors_to_file()
    writer.close()


if __name__ == "__main__":
    convert(*sys.argv[1:])
