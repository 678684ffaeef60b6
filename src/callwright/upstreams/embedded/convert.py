"""Converts SmolLM-family safetensors weights to a Q8_0 GGUF file, one tensor at a time."""

import json
from pathlib import Path
from typing import Any

import gguf
import ml_dtypes  # noqa: F401  (teaches numpy the bfloat16 that the weights are stored in)
import numpy as np
from numpy.typing import NDArray
from safetensors import safe_open
from tqdm import tqdm

DESCRIPTION_FILES = ("config.json", "tokenizer.json", "tokenizer_config.json")
WEIGHTS_FILE = "model.safetensors"

_Q8_0 = gguf.GGMLQuantizationType.Q8_0
_F32 = gguf.GGMLQuantizationType.F32


def is_convertible(folder: Path) -> bool:
    """Whether the description files show a chat model of the one family that we convert.

    llama.cpp picks its text splitter by name, and a wrong name gives wrong tokens silently.
    """
    config, tokenizer, tokenizer_config = _describe(folder)
    splitters = (tokenizer.get("pre_tokenizer") or {}).get("pretokenizers", [])
    return (
        config.get("model_type") == "llama"
        and not config.get("rope_scaling")
        and [splitter["type"] for splitter in splitters] == ["Digits", "ByteLevel"]
        and "chat_template" in tokenizer_config
    )


def convert(folder: Path, target: Path) -> None:
    config, tokenizer, tokenizer_config = _describe(folder)
    writer = gguf.GGUFWriter(target, "llama")
    _add_architecture(writer, config)
    _add_vocabulary(writer, tokenizer, config)
    writer.add_chat_template(tokenizer_config["chat_template"])

    names = gguf.get_tensor_name_map(gguf.MODEL_ARCH.LLAMA, config["num_hidden_layers"])
    with safe_open(folder / WEIGHTS_FILE, framework="numpy") as weights:
        kinds = {}
        for name in weights.keys():  # noqa: SIM118  (not a dict)
            shape = weights.get_slice(name).get_shape()
            kinds[name] = _Q8_0 if len(shape) == 2 else _F32
            byte_shape = gguf.quant_shape_to_byte_shape(shape, kinds[name])
            writer.add_tensor_info(
                names.get_name(name, try_suffixes=(".weight",)) or name,
                byte_shape,
                np.dtype(np.uint8),
                int(np.prod(byte_shape)),
                raw_dtype=kinds[name],
            )
        writer.write_header_to_file()
        writer.write_kv_data_to_file()
        writer.write_ti_data_to_file()
        for name, kind in tqdm(kinds.items(), desc="Converting", unit="tensor"):
            tensor = _in_gguf_order(name, weights.get_tensor(name).astype(np.float32), config)
            writer.write_tensor_data(gguf.quantize(tensor, kind))
    writer.close()


def _describe(folder: Path) -> list[dict[str, Any]]:
    return [json.loads((folder / name).read_bytes()) for name in DESCRIPTION_FILES]


def _add_architecture(writer: gguf.GGUFWriter, config: dict[str, Any]) -> None:
    writer.add_file_type(gguf.LlamaFileType.MOSTLY_Q8_0)
    writer.add_context_length(config["max_position_embeddings"])
    writer.add_embedding_length(config["hidden_size"])
    writer.add_feed_forward_length(config["intermediate_size"])
    writer.add_block_count(config["num_hidden_layers"])
    writer.add_head_count(config["num_attention_heads"])
    writer.add_head_count_kv(config["num_key_value_heads"])
    writer.add_layer_norm_rms_eps(config["rms_norm_eps"])
    writer.add_rope_freq_base(config["rope_theta"])


def _add_vocabulary(
    writer: gguf.GGUFWriter, tokenizer: dict[str, Any], config: dict[str, Any]
) -> None:
    added = {token["content"]: token["id"] for token in tokenizer["added_tokens"]}
    ids = tokenizer["model"]["vocab"] | added
    tokens = sorted(ids, key=ids.__getitem__)
    merges = tokenizer["model"]["merges"]
    writer.add_tokenizer_model("gpt2")
    writer.add_tokenizer_pre("smollm")
    writer.add_token_list(tokens)
    writer.add_token_types(
        [gguf.TokenType.CONTROL if token in added else gguf.TokenType.NORMAL for token in tokens]
    )
    writer.add_token_merges([pair if isinstance(pair, str) else " ".join(pair) for pair in merges])
    writer.add_bos_token_id(config["bos_token_id"])
    writer.add_eos_token_id(config["eos_token_id"])
    writer.add_add_bos_token(False)


def _in_gguf_order(
    name: str, tensor: NDArray[np.float32], config: dict[str, Any]
) -> NDArray[np.float32]:
    """Transformers rotates the two halves of a head; llama.cpp rotates neighbouring rows."""
    if name.endswith("q_proj.weight"):
        heads = config["num_attention_heads"]
    elif name.endswith("k_proj.weight"):
        heads = config["num_key_value_heads"]
    else:
        return tensor
    return tensor.reshape(heads, 2, -1, tensor.shape[1]).swapaxes(1, 2).reshape(tensor.shape)
