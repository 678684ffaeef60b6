"""Converts the safetensors of a SmolLM chat model to a GGUF file, one tensor at a time."""

import json
from contextlib import ExitStack
from pathlib import Path
from typing import Any, NamedTuple

import gguf
import ml_dtypes  # noqa: F401  (teaches numpy the bfloat16 that the weights are stored in)
import numpy as np
from numpy.typing import NDArray
from safetensors import safe_open
from tqdm import tqdm

DESCRIPTION_FILES = [
    "config.json",
    "tokenizer.json",
    "tokenizer_config.json",
    "chat_template.jinja",
]
WEIGHTS_FILES = ["model*.safetensors"]
QUANTISATIONS = ("Q8_0", "Q4_0")


class Family(NamedTuple):
    architecture: gguf.MODEL_ARCH
    splitter: str  # llama.cpp picks this by name, and a wrong one gives wrong tokens silently.
    quantisation: str


# By `model_type` and the kinds of the tokenizer's splitters.
_FAMILIES: dict[tuple[object, ...], Family] = {
    ("llama", "Digits", "ByteLevel"): Family(gguf.MODEL_ARCH.LLAMA, "smollm", "Q8_0"),
    ("smollm3", "Split", "ByteLevel"): Family(gguf.MODEL_ARCH.SMOLLM3, "smaug-bpe", "Q4_0"),
}


def family_of(folder: Path) -> Family | None:
    """None unless the description files show a chat model that we can convert."""
    config, tokenizer = _read(folder, "config.json"), _read(folder, "tokenizer.json")
    splitters = (tokenizer.get("pre_tokenizer") or {}).get("pretokenizers", [])
    family = _FAMILIES.get((config.get("model_type"), *(one["type"] for one in splitters)))
    return family if _chat_template(folder) and not config.get("rope_scaling") else None


def convert(folder: Path, family: Family, quantisation: str, target: Path) -> None:
    config = _read(folder, "config.json")
    writer = gguf.GGUFWriter(target, gguf.MODEL_ARCH_NAMES[family.architecture])
    writer.add_file_type(gguf.LlamaFileType[f"MOSTLY_{quantisation}"])
    _add_architecture(writer, config)
    writer.add_tokenizer_pre(family.splitter)
    _add_vocabulary(writer, _read(folder, "tokenizer.json"), config)
    writer.add_chat_template(_chat_template(folder))

    names = gguf.get_tensor_name_map(family.architecture, config["num_hidden_layers"])
    with ExitStack() as stack:
        files = sorted(file for pattern in WEIGHTS_FILES for file in folder.glob(pattern))
        shards = [stack.enter_context(safe_open(file, framework="numpy")) for file in files]
        tensors = {name: shard for shard in shards for name in shard.keys()}  # noqa: SIM118
        kinds = {}
        for name, shard in tensors.items():
            shape = shard.get_slice(name).get_shape()
            kinds[name] = _kind_of(name, shape, quantisation)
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
        for name, shard in tqdm(tensors.items(), desc="Converting", unit="tensor"):
            tensor = _in_gguf_order(name, shard.get_tensor(name).astype(np.float32), config)
            writer.write_tensor_data(gguf.quantize(tensor, kinds[name]))
    writer.close()


def _read(folder: Path, name: str) -> dict[str, Any]:
    file = folder / name
    return dict(json.loads(file.read_bytes())) if file.exists() else {}


def _chat_template(folder: Path) -> str:
    file = folder / "chat_template.jinja"
    if file.exists():
        return file.read_text("utf-8")
    return str(_read(folder, "tokenizer_config.json").get("chat_template", ""))


def _kind_of(name: str, shape: list[int], quantisation: str) -> gguf.GGMLQuantizationType:
    """The embeddings also score every next token, so they keep more bits."""
    kind = "F32" if len(shape) < 2 else "Q8_0" if "embed_tokens" in name else quantisation
    return gguf.GGMLQuantizationType[kind]


def _add_architecture(writer: gguf.GGUFWriter, config: dict[str, Any]) -> None:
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
    writer.add_token_list(tokens)
    # A reply shows no control token, and it must show marks such as `<think>`.
    kinds = {
        token["content"]: gguf.TokenType.CONTROL
        if token["special"]
        else gguf.TokenType.USER_DEFINED
        for token in tokenizer["added_tokens"]
    }
    writer.add_token_types([kinds.get(token, gguf.TokenType.NORMAL) for token in tokens])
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
