"""Settings that only look like credentials, and credentials inside other settings."""

import pytest

from callwright.config.settings import McpServerConfig
from callwright.mcp.credentials import Credentials


def hidden(text, **settings):
    return Credentials(McpServerConfig(command="server", **settings)).hidden_in(text)


@pytest.mark.parametrize(
    ("text", "settings"),
    [
        ('{"paid": false}', {"env": {"REQUIRE_AUTH": "false"}}),
        ("The user is disabled", {"env": {"AUTH": "disabled"}}),
        ("/srv/notes/a.md", {"args": ["--no-auth", "/srv/notes"]}),
        ("Use --verbose", {"args": ["--oauth", "--verbose"]}),
    ],
)
def test_a_switch_is_no_credential(text, settings):
    assert hidden(text, **settings) == text


@pytest.mark.parametrize(
    ("setting", "secret"),
    [
        ("Server=db;User Id=sa;Password={};", "Tulip!2031"),
        ("host=db user=ann password={}", "tulip2031"),
        ("jdbc:sqlserver://db:1433;user=sa;password={}", "tulip2031"),
        ("https://{}@git.example/notes.git", "a1b2c3d4e5f6a7b8c9d0"),
    ],
)
def test_a_credential_inside_a_connection_string_is_hidden(setting, secret):
    value = setting.format(secret)

    assert hidden(value, env={"CONNECTION": value}) == setting.format("[redacted]")


@pytest.mark.parametrize("word", ["postgres", "Admin", "SALES", "12345"])
@pytest.mark.parametrize(
    "text", ["{}", '{{"owner": "{}"}}', "Password reset for {}.", "{}://db/shop", "{}@shop.example"]
)
def test_a_password_that_is_an_ordinary_word_is_data_in_a_result(word, text):
    result = {"text": text.format(word), word: word}

    assert hidden(result, env={"DB_PASSWORD": word}) == result


@pytest.mark.parametrize(
    "text",
    [
        "DB_PASSWORD={}",
        '{{"user": "postgres", "password": "{}"}}',
        "postgres://postgres:{}@db/postgres",
        "The password is {}.",
        "Authorization: Bearer {}",
    ],
)
def test_such_a_password_is_hidden_where_it_is_named_as_one(text):
    def result(password):
        return {"text": text.format(password), "dbPassword": password}

    assert hidden(result("postgres"), env={"DB_PASSWORD": "postgres"}) == result("[redacted]")
