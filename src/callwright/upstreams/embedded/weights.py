"""Finds a model's GGUF file: on disk, in a Hugging Face repository, or by converting one."""

import re
import sys
from pathlib import Path

import huggingface_hub as hub
from filelock import FileLock

from callwright.config.folders import cache_folder
from callwright.errors import SetupError

_REPOSITORY = re.compile(r"(?P<repository>\w[\w.-]*/\w[\w.-]*)(?::(?P<quantisation>[\w.-]+))?")
_PREFERRED_QUANTISATIONS = ("Q4_K_M", "Q8_0", "")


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
    return target


def _fetch(repository: str, quantisation: str | None, target: Path) -> None:
    print(f"Fetching {repository}. This happens once.", file=sys.stderr)
    files = hub.list_repo_files(repository)
    partial = target.with_suffix(".partial")
    partial.unlink(missing_ok=True)
    if ready := [name for name in files if name.endswith(".gguf") and "mmproj" not in name]:
        name = _pick(repository, ready, quantisation)
        downloads = target.with_suffix(".download")
        Path(hub.hf_hub_download(repository, name, local_dir=downloads)).replace(partial)
    else:
        _convert(repository, quantisation, partial)
    partial.replace(target)


def _pick(repository: str, files: list[str], quantisation: str | None) -> str:
    whole = [name for name in files if not re.search(r"-\d+-of-\d+\.gguf$", name)]
    for wanted in (quantisation,) if quantisation else _PREFERRED_QUANTISATIONS:
        for name in whole:
            if wanted.lower() in name.lower():
                return name
    raise SetupError(f"{repository} has no such single GGUF file. It has: {', '.join(files)}")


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
