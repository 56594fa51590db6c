"""Downloads a small Llama-family model from Hugging Face and writes it as GGUF.

Usage: make_gguf.py OUTPUT.gguf

conda-forge's llama.cpp has the server but not the converter, and the full
converter needs PyTorch. This one model needs only the few steps below.
"""

import json
import sys
from pathlib import Path
from typing import Any

import gguf
import ml_dtypes  # noqa: F401  (teaches NumPy the checkpoint's bfloat16)
import numpy as np
from huggingface_hub import hf_hub_download
from numpy.typing import NDArray
from safetensors.numpy import load_file

MODEL = "HuggingFaceTB/SmolLM2-135M-Instruct"


def fetch(name: str) -> Path:
    return Path(hf_hub_download(MODEL, name))


def fetch_json(name: str) -> dict[str, Any]:
    return json.loads(fetch(name).read_text())


def write_shape(out: gguf.GGUFWriter, config: dict[str, Any]) -> None:
    out.add_name(MODEL)
    out.add_block_count(config["num_hidden_layers"])
    out.add_context_length(config["max_position_embeddings"])
    out.add_embedding_length(config["hidden_size"])
    out.add_feed_forward_length(config["intermediate_size"])
    out.add_head_count(config["num_attention_heads"])
    out.add_head_count_kv(config["num_key_value_heads"])
    out.add_layer_norm_rms_eps(config["rms_norm_eps"])
    out.add_rope_freq_base(config["rope_theta"])
    out.add_rope_dimension_count(config["hidden_size"] // config["num_attention_heads"])


def write_tokenizer(out: gguf.GGUFWriter, config: dict[str, Any]) -> None:
    tokenizer = fetch_json("tokenizer.json")
    ids = tokenizer["model"]["vocab"]
    tokens = sorted(ids, key=ids.get)
    special = {t["content"] for t in tokenizer["added_tokens"] if t["special"]}
    out.add_tokenizer_model("gpt2")
    out.add_tokenizer_pre("smollm")
    out.add_token_list(tokens)
    out.add_token_types([gguf.TokenType.CONTROL if t in special else gguf.TokenType.NORMAL for t in tokens])
    out.add_token_merges([m if isinstance(m, str) else " ".join(m) for m in tokenizer["model"]["merges"]])
    out.add_bos_token_id(config["bos_token_id"])
    out.add_eos_token_id(config["eos_token_id"])
    out.add_add_bos_token(False)
    out.add_chat_template(fetch_json("tokenizer_config.json")["chat_template"])


def pair_rotary_rows(weight: NDArray[np.float32], heads: int) -> NDArray[np.float32]:
    """The checkpoint rotates row i of a head with row i + half; llama.cpp rotates neighbours."""
    size = weight.shape[0] // heads
    within = np.arange(size).reshape(2, size // 2).T.ravel()
    return weight[np.concatenate([head * size + within for head in range(heads)])]


def write_tensors(out: gguf.GGUFWriter, config: dict[str, Any]) -> None:
    names = gguf.get_tensor_name_map(gguf.MODEL_ARCH.LLAMA, config["num_hidden_layers"])
    rotary = {"q_proj": config["num_attention_heads"], "k_proj": config["num_key_value_heads"]}
    for name, stored in load_file(fetch("model.safetensors")).items():
        weight = stored.astype(np.float32)
        if heads := rotary.get(name.split(".")[-2]):
            weight = pair_rotary_rows(weight, heads)
        out.add_tensor(names.get_name(name, try_suffixes=(".weight",)),
                       weight.astype(np.float16) if weight.ndim == 2 else weight)


def main(path: str) -> None:
    config = fetch_json("config.json")
    out = gguf.GGUFWriter(path, "llama")
    write_shape(out, config)
    write_tokenizer(out, config)
    write_tensors(out, config)
    out.write_header_to_file()
    out.write_kv_data_to_file()
    out.write_tensors_to_file()
    out.close()


if __name__ == "__main__":
    main(sys.argv[1])
