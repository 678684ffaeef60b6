"""The manual's settings are the real ones, and all of them."""

import re
import tomllib

import msgspec
import pytest
from support.snippets import ROOT

from callwright.config import settings as config
from callwright.config.loading import config_from
from callwright.config.profiles import PROFILES, Profile
from callwright.config.rights import Rights

MANUAL = "".join(page.read_text("utf-8") for page in sorted(ROOT.glob("docs/*.md")))
EXAMPLES = re.findall(r"```toml\n(.*?)```", MANUAL, re.DOTALL)
SECTIONS = [*config.Section.__subclasses__(), config.McpServerConfig, Rights]


@pytest.mark.parametrize("text", [text for text in EXAMPLES if "model_provider" not in text])
def test_each_example_is_a_valid_config(text):
    """The one that is left out configures Codex CLI."""
    assert config_from(tomllib.loads(text)) != config_from({})


@pytest.mark.parametrize("section", SECTIONS, ids=lambda section: section.__name__)
def test_each_key_is_described(section):
    names = [field.name for field in msgspec.structs.fields(section)]

    assert [name for name in names if not re.search(rf"[`\[]{name}[`\].]|\n{name} =", MANUAL)] == []


def test_each_profile_and_each_of_its_keys_is_described():
    keys = [field.name for field in msgspec.structs.fields(Profile) if field.name != "name"]

    assert [name for name in (*PROFILES, *keys) if f"`{name}`" not in MANUAL] == []
