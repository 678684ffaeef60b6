"""Which files of a Hugging Face repository are fetched. The hub is played by a list of names."""

import huggingface_hub as hub
import pytest

from callwright.errors import SetupError
from callwright.upstreams.embedded.weights import locate

SPLIT = [f"Q4_K_M/m-Q4_K_M-0000{at}-of-00002.gguf" for at in (1, 2)]


@pytest.fixture
def repository(monkeypatch, tmp_path):
    files = []

    def download(_, name, local_dir):
        path = local_dir / name
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_text(name)
        return str(path)

    monkeypatch.setenv("CALLWRIGHT_CACHE", str(tmp_path))
    monkeypatch.setattr(hub, "list_repo_files", lambda _: files)
    monkeypatch.setattr(hub, "hf_hub_download", download)
    return files


@pytest.mark.parametrize(
    ("files", "suffix", "wanted"),
    [
        (["m-BF16.gguf", "m-F16.gguf"], ":F16", "m-F16.gguf"),
        (["m-Q4_0_4_4.gguf", "m.q4_0.gguf"], ":Q4_0", "m.q4_0.gguf"),
        (["m-UD-Q4_K_M.gguf", "m-Q4_K_M.gguf"], "", "m-Q4_K_M.gguf"),
        (["m-Q2_K.gguf", "m-Q6_K.gguf"], "", "m-Q6_K.gguf"),
        (["imatrix.gguf", "mmproj-F16.gguf", "m.gguf"], "", "m.gguf"),
    ],
)
def test_a_quantisation_is_matched_whole(repository, files, suffix, wanted):
    repository += files

    assert locate(f"a/m{suffix}").read_text() == wanted


@pytest.mark.parametrize("suffix", ["", ":q4_k_m"])
def test_a_split_one_is_fetched_whole_and_keeps_its_names(repository, suffix):
    repository += ["m-Q2_K.gguf", *reversed(SPLIT)]

    first = locate(f"a/m{suffix}")
    repository.clear()

    assert [f"Q4_K_M/{one.name}" for one in sorted(first.parent.iterdir())] == SPLIT
    assert (first.read_text(), locate(f"a/m{suffix}")) == (SPLIT[0], first)


@pytest.mark.parametrize(
    ("files", "suffix"),
    [
        (["m-BF16.gguf"], ":F16"),
        (["m-Q4_K_M.gguf"], ":Q4_K"),
        (["m-Q2_K.gguf", SPLIT[0]], ":Q4_K_M"),
        (["m-Q2_K.gguf", "m-IQ1_S.gguf"], ""),
    ],
)
def test_no_other_is_taken_in_its_place(repository, files, suffix):
    repository += files

    with pytest.raises(SetupError, match=f"It has: {files[0]}"):
        locate(f"a/m{suffix}")
