"""Fields that only the model's server knows, such as `top_k`. Most reach it as they are."""

from collections.abc import Set
from typing import Any

import msgspec
from msgspec import Raw

from callwright.errors import InvalidRequest
from callwright.protocol.decoding import decode

_HARMS = {
    "reach into what other requests share": (
        "cache_salt extra_key n_cache_reuse id_slot slot_id session_params rid request_id priority "
        "keep_alive kv_transfer_params ec_transfer_params vllm_xargs.kv_transfer_params "
        "vllm_xargs.ec_transfer_params bootstrap_host bootstrap_port bootstrap_room "
        "routed_dp_rank data_parallel_rank disagg_prefill_dp_rank"
    ),
    "choose another model or server than the operator's": (
        "models route provider preset fallbacks context_window_fallbacks model_list user_config "
        "lora lora_path api_base base_url api_key custom_llm_provider headers extra_headers "
        "extra_body"
    ),
    "run code on the model's server": "logits_processors custom_logit_processor mcp_servers",
    "replace or cut the prompt": (
        "prompt input_ids chat_template add_generation_prompt continue_final_message "
        "truncate_prompt_tokens transforms plugins chat_template_kwargs.chat_template "
        "chat_template_kwargs.messages chat_template_kwargs.tools chat_template_kwargs.tokenize "
        "chat_template_kwargs.add_generation_prompt chat_template_kwargs.continue_final_message"
    ),
    "change how much the model writes, or how it is read": (
        "n_predict max_new_tokens n_cmpl best_of use_beam_search echo response_fields "
        "chat_format chat_parser generation_prompt _debug_render_only"
    ),
}
_WITHHELD = {name: harm for harm, names in _HARMS.items() for name in names.split()}
# Clients that write out every default must not be refused for one.
_OFF: list[object] = [False, "", [], {}]
_DEFAULTS: dict[str, list[object]] = {
    "add_generation_prompt": [True],
    "best_of": [1],
    "n_cmpl": [1],
    "keep_alive": [],
    "n_predict": [-1],
    "id_slot": [-1],
    "slot_id": [-1],
}

_FIELDS = msgspec.json.Decoder(dict[str, Raw])
_ANY = msgspec.json.Decoder[Any]()


def server_fields(request: bytes, known: Set[str]) -> dict[str, Any]:
    """Refuses one that would defeat a guarantee, or another tenant's isolation."""
    body, fields = decode(_FIELDS, request), {}
    for name in sorted(body.keys() - known):
        value = decode(_ANY, body[name], name)
        if value is None:
            continue
        plain = name.casefold()  # Servers in Go take a field in any case.
        if plain in known:
            raise _withheld(name, f"stand in for '{plain}'")
        for key in value if isinstance(value, dict) else ():
            if harm := _WITHHELD.get(f"{plain}.{key}"):
                raise _withheld(f"{name}.{key}", harm)
        if plain not in _WITHHELD:
            fields[name] = value
        elif value not in _DEFAULTS.get(plain, _OFF):
            raise _withheld(name, _WITHHELD[plain])
    return fields


def _withheld(name: str, harm: str) -> InvalidRequest:
    message = f"Callwright does not pass '{name}' on, since it could {harm}."
    return InvalidRequest(message, param=name, code="unsupported_parameter")
