"""What the inspector's page is given."""

from urllib.parse import urlencode

from support.http import request


def get(client, path, **query):
    url = str(client.sdk.base_url).replace("v1/", f"inspector/{path}?{urlencode(query)}")
    return request(url, headers={"Authorization": f"Bearer {client.sdk.api_key}"})


def rows(client, search="", **query):
    status, page = get(client, "questions", search=search, **query)
    assert status == 200, page
    return page["questions"]


def titles(client, search="", **query):
    return [row["title"] for row in rows(client, search, **query)]


def steps(client, response_id):
    return get(client, f"responses/{response_id}")[1]["steps"]


def kinds(client, response_id):
    return " ".join(step["kind"] for step in steps(client, response_id))
