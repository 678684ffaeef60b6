"""Finds a model's GGUF file: on disk, in a Hugging Face repository, or by converting one."""

import re
import shutil
import sys
from pathlib import Path

import huggingface_hub as hub
from filelock import FileLock

from callwright.config.folders import cache_folder
from callwright.errors import SetupError

_REPOSITORY = re.compile(r"(?P<repository>\w[\w.-]*/\w[\w.-]*)(?::(?P<quantisation>[\w.-]+))?")
_SHARD = re.compile(r"-\d{5}-of-(\d{5})(?=\.gguf$)")
_NO_WEIGHTS = re.compile("mmproj|imatrix")
_PREFERRED_QUANTISATIONS = ("Q4_K_M", "Q8_0", "Q5_K_M", "Q6_K", "Q4_K_S", "Q4_0", "BF16", "F16")


def locate(model: str) -> Path:
    """After the first time, this needs no network."""
    path = Path(model).expanduser()
    if path.is_file():
        return path
    named = _REPOSITORY.fullmatch(model)
    if not named or model.endswith(".gguf"):
        raise SetupError(
            f"The model '{model}' is neither a GGUF file nor a Hugging Face repository "
            "(OWNER/NAME). To use a model that another server runs, add --upstream URL."
        )
    folder = cache_folder() / "models"
    folder.mkdir(exist_ok=True)
    target = folder / f"{re.sub('[/:]', '--', model)}.gguf"
    with FileLock(f"{target}.lock"):
        if not target.exists():
            try:
                _fetch(named["repository"], named["quantisation"], target)
            except SetupError:
                raise
            except Exception as fault:  # The hub's client raises those of its own HTTP library.
                cause = str(fault).strip().partition("\n")[0]
                raise SetupError(f"Cannot get {model} from Hugging Face: {cause}") from fault
    # llama.cpp is given the first file of a split model, and finds the others by their names.
    return min(target.iterdir()) if target.is_dir() else target


def _fetch(repository: str, quantisation: str | None, target: Path) -> None:
    print(f"Fetching {repository}. This happens once.", file=sys.stderr)
    files = hub.list_repo_files(repository)
    partial = target.with_suffix(".partial")
    shutil.rmtree(partial, ignore_errors=True)
    partial.unlink(missing_ok=True)
    if ready := [one for one in files if one.endswith(".gguf") and not _NO_WEIGHTS.search(one)]:
        downloads, names = target.with_suffix(".download"), _pick(repository, ready, quantisation)
        paths = [Path(hub.hf_hub_download(repository, one, local_dir=downloads)) for one in names]
        if len(paths) > 1:
            partial.mkdir()
        for path in paths:
            path.replace(partial / path.name if len(paths) > 1 else partial)
    else:
        _convert(repository, quantisation, partial)
    partial.replace(target)


def _pick(repository: str, files: list[str], quantisation: str | None) -> list[str]:
    """The file, or all the files, of one quantisation."""
    models: dict[tuple[str, int], list[str]] = {}
    for name in files:
        shard = _SHARD.search(name)
        models.setdefault((_SHARD.sub("", name), int(shard[1]) if shard else 1), []).append(name)
    whole = {name: parts for (name, count), parts in models.items() if len(parts) == count}
    for wanted in (quantisation,) if quantisation else _PREFERRED_QUANTISATIONS:
        exactly = re.compile(rf"(?<![a-z0-9]){re.escape(wanted)}(?!\w)", re.IGNORECASE)
        if fitting := [name for name in whole if exactly.search(name)]:
            return whole[min(fitting, key=len)]  # `Q4_K_M` before `UD-Q4_K_M`.
    if len(whole) == 1 and not quantisation:
        return whole.popitem()[1]
    raise SetupError(
        f"Name one of its quantisations, as in {repository}:NAME. It has: {', '.join(whole)}"
    )


def _convert(repository: str, quantisation: str | None, target: Path) -> None:
    from callwright.upstreams.embedded import convert

    folder = Path(hub.snapshot_download(repository, allow_patterns=convert.DESCRIPTION_FILES))
    family = convert.family_of(folder)
    if family is None:
        raise SetupError(
            f"{repository} has no GGUF file, and Callwright converts only SmolLM chat models. "
            "Pass a GGUF file or a repository of them, or serve the model yourself and use "
            "--upstream."
        )
    quantisation = (quantisation or family.quantisation).upper()
    if quantisation not in convert.QUANTISATIONS:
        raise SetupError(f"Callwright converts only to {' or '.join(convert.QUANTISATIONS)}.")
    hub.snapshot_download(repository, allow_patterns=convert.WEIGHTS_FILES)
    convert.convert(folder, family, quantisation, target)
