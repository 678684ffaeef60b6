"""The inspector, in Chromium. A fault in the page, or a request to another host, fails any test."""

import json
import shutil

import pytest
from playwright.sync_api import expect, sync_playwright
from support import scenes
from support.client import Client
from support.issuers import Issuer
from support.keys import keys
from support.talks import ChatTalk, MessagesTalk, ResponsesTalk
from support.tools import PROGRAMS, SAVE_NOTE, TOOLS, for_programs, output

from callwright.testing import HttpError, Reply, call, program, reasoning, refusal

HOSTILE = "</pre><img src=x onerror=alert(1)><script>alert(2)</script>[a](javascript:alert(3))"

expect.set_options(timeout=20_000)


@pytest.fixture(scope="module")
def browser():
    path = shutil.which("chromium") or shutil.which("chromium-browser")
    if not path:
        pytest.skip("Chromium is not on PATH")
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=path)


@pytest.fixture
def visit(browser):
    context, faults = browser.new_context(), []

    def visit(client, response=None, width=1280, after=""):
        root = str(client.sdk.base_url).removesuffix("v1/")
        page = context.new_page()
        page.set_viewport_size({"width": width, "height": 800})
        page.on("pageerror", lambda fault: faults.append(fault))
        page.on("dialog", lambda dialog: faults.append(dialog.message))
        page.on("console", lambda line: "Failed to load" in line.text or faults.append(line.text))
        page.on("request", lambda sent: sent.url.startswith(root) or faults.append(sent.url))
        page.goto(f"{root}#{response.id}{after}" if response else root)
        return page

    yield visit
    context.close()
    assert faults == []


def steps(page):
    return page.locator(".timeline h2")


def enter(page, key):
    page.get_by_label("API key").fill(key)
    page.keyboard.press("Enter")


@pytest.mark.parametrize("keeps_history", [False, True])
def test_a_program_over_three_responses_is_one_story(visit, model, plain, keeps_history):
    responses = scenes.late_orders(model, plain, keeps_history=keeps_history)
    calls = [one for response in responses for one in response.calls]
    read = sum(len(json.dumps(scenes.shipping(*one))) for one in calls)

    page = visit(plain)

    expect(steps(page)).to_have_text(
        [
            *("User", "Model turn", "Program"),
            *("1 call from the program", "24 calls from the program"),
            *("Program result", "Model turn", "Answer"),
        ]
    )
    expect(page.locator(".response a")).to_have_text([response.id for response in responses])
    expect(page.locator(".program pre").first).to_have_text(scenes.LATE_ORDERS)
    expect(page.locator(".tiles .value")).to_have_text(
        ["2", "25", "1,005", f"{read / 1000:.1f} kB"]
    )
    expect(page.locator("nav [aria-current]")).to_contain_text("25 calls · 1,005 tokens")

    page.get_by_text("Show 19 more").click()
    page.locator(".calls summary").last.click()
    expect(page.locator(".calls .body")).to_contain_text('"order": 7123')

    page.get_by_text(responses[0].id).click()
    expect(page.locator(".calls", has_text="no result yet")).to_be_visible()
    page.get_by_text("Show the latest").click()
    expect(page.locator(".response a")).to_have_count(3)
    expect(page.locator("main")).to_be_focused()


def test_reasks_and_repairs(visit, model, plain):
    page = visit(plain, scenes.corrected(model, plain))

    expect(steps(page)).to_have_text(["User", "Instructions", "Model turn", "Reasoning", "1 call"])
    expect(page.locator(".correction").first).to_contain_text('"level" is a required property')
    expect(page.locator(".sent")).to_have_text('set_lamp({"room": "den"})')
    expect(page.locator(".before")).to_have_text('{"room": "den", "level": "4",}')
    expect(page.locator(".after")).to_have_text('{"room":"den","level":4}')


def test_approvals(visit, model, plain, shop):
    page = visit(plain, scenes.decided(model, plain, shop))

    expect(page.locator(".calls .badge")).to_have_text(["approved", "denied"])
    expect(page.locator(".calls .line")).to_contain_text(["shipped", "Not paid yet."])
    expect(page.locator(".calls .figures").first).to_contain_text("s · 7 B")


def test_each_way_of_going_wrong(visit, model, plain):
    page = visit(plain, scenes.failed(model, plain))
    expect(page.locator(".failed")).to_contain_text("no valid reply in 6 requests")

    model.replies(program("null.name"), refusal("No."), Reply("Wel", finish_reason="length"))
    first = plain.ask(tools=[PROGRAMS])
    page = visit(plain, plain.ask("Why?", previous_response_id=first.id))
    page.get_by_text("steps before this question").click()
    expect(steps(page)).to_contain_text(["Program failed", "Refusal", "Answer", "Incomplete"])

    expect(visit(plain, first, after=".").locator("main")).to_contain_text("is not the id of")
    plain.sdk.responses.delete(first.id)
    expect(visit(plain, first).locator("main")).to_contain_text("not found")


def test_a_question_that_is_deleted_while_it_is_open(visit, model, plain):
    responses = scenes.late_orders(model, plain)
    page = visit(plain, responses[0])
    expect(page.get_by_text("Show the latest")).to_be_visible()

    for response in responses:
        plain.sdk.responses.delete(response.id)

    expect(page.locator("main")).to_contain_text("has been deleted")
    assert page.get_by_text("Show the latest").is_hidden()


def test_whatever_is_written_stays_text(visit, model, plain):
    tools = [PROGRAMS, for_programs(SAVE_NOTE | {"name": "<b>note</b>"})]
    code = f'return await tools["<b>note</b>"]({json.dumps({"text": HOSTILE})})'
    model.replies(call(HOSTILE), [reasoning(HOSTILE), program(code)], f"{HOSTILE}\u202eexe.txt")
    image = {"type": "input_image", "image_url": "data:image/svg+xml;base64,PHN2Zy8+"}
    question = [{"role": "user", "content": [{"type": "input_text", "text": HOSTILE}, image]}]
    first = plain.ask(question, tools=tools, instructions=HOSTILE, model=HOSTILE, user=HOSTILE)
    results = [output(first.made[0], HOSTILE)]
    last = plain.ask(results, tools=tools, previous_response_id=first.id, model=HOSTILE)

    page = visit(plain, last)
    page.locator(".calls summary").click()

    for place in ("h1", "nav [aria-current]", ".label", ".user", ".sent", ".calls .body"):
        expect(page.locator(place).last).to_contain_text(HOSTILE)
    expect(page.locator(".assistant .prose")).to_have_text(f"{HOSTILE}U+202Eexe.txt")
    expect(page.locator(".calls .name")).to_have_text("<b>note</b>")
    page.get_by_label("Search").fill(HOSTILE)
    expect(page.locator("nav .question")).to_have_text([HOSTILE])
    expect(page.locator(":is(main, nav) :is(img, script, [href^=javascript])")).to_have_count(0)


def test_the_policy_forbids_markup(browser, server):
    with browser.new_page() as page:
        policy = page.goto(server.base_url.removesuffix("v1")).headers["content-security-policy"]
        with pytest.raises(Exception, match="TrustedHTML"):
            page.evaluate("() => { document.body.innerHTML = '<b>' }")

    assert "default-src 'none'" in policy
    assert "unsafe" not in policy


def test_long_texts_and_long_numbers_on_a_narrow_screen(visit, model, plain):
    model.replies(call("save_note", text="w" * 130_000), "Saved.")
    first = plain.ask("q" * 500, tools=[SAVE_NOTE])
    result = {"rows": [{"Größe": 1}] * 3000, "id": 2**64 + 1}
    plain.ask([output(first.made[0], result)], previous_response_id=first.id)

    page = visit(plain, width=360)
    expect(page.locator("nav a").first).to_be_visible()
    expect(page.locator("main")).to_be_hidden()
    page.locator("nav a").first.click()
    page.locator(".calls summary").click()

    expect(page.locator(".calls .body")).to_contain_text("Cut here. The whole is 130 kB.")
    expect(page.locator(".calls .body")).to_contain_text(f'"Größe": 1 }} ], "id": {2**64 + 1}')
    assert page.locator("main").evaluate("(main) => main.scrollWidth") <= 360
    page.get_by_text("All questions").click()
    expect(page.locator("nav")).to_be_visible()


def test_nothing_moves_under_a_reader(visit, start):
    model, client = start()
    model.always("Hi.")
    client.ask("Private", store=False)
    page = visit(client)
    expect(page.locator("#empty")).to_contain_text("--record-all", use_inner_text=True)

    model.replies([call("save_note", text=f"Note {number}") for number in range(6)])
    first = client.ask("Take notes.\n" * 20, tools=[SAVE_NOTE])
    page.locator(".calls summary").last.press("Enter")
    page.locator(".calls .body pre").select_text()
    page.locator("main").evaluate("(main) => main.scrollTo(0, 150)")

    def seen():
        return page.evaluate("""() => [
            getSelection().toString(), document.activeElement.textContent, document.title,
            document.querySelector("main").scrollTop, document.querySelector("#trace").innerText,
            ...[".calls .body", "nav li"].map((one) =>
                document.querySelector(one).getBoundingClientRect().toJSON()),
        ]""")

    before = seen()
    assert ("Note 5" in before[0], before[3]) == (True, 150)
    client.ask([output(made, "Saved.") for made in first.made], previous_response_id=first.id)
    expect(page.locator("nav .dot.good")).to_be_visible()
    for number in range(52):
        client.ask(f"Question {number}.")
    expect(page.locator("#refresh")).to_have_text("50+ new")
    expect(page.get_by_text("Show the latest")).to_be_visible()
    page.context.set_offline(True)
    expect(page.locator("#problem")).to_contain_text("Trying again")
    assert seen() == before
    page.context.set_offline(False)
    expect(page.locator("#problem")).to_be_hidden()
    assert seen() == before

    page.locator("#refresh").dispatch_event("click")
    expect(page.locator("nav li")).to_have_count(50)
    page.get_by_text("Show older").dispatch_event("click")
    expect(page.locator("nav li")).to_have_count(53)
    assert seen()[:-1] == before[:-1]
    with page.expect_request(lambda sent: "/questions?" in sent.url) as polled:
        pass
    assert polled.value.url.endswith("?search=&recent=true")


def test_the_keyboard_and_a_search_beyond_the_loaded_rows(visit, start):
    model, client = start()
    model.always("Hi.")
    asked = [client.ask(f"Question {number}.") for number in range(52)]
    page = visit(client)
    expect(page).to_have_title("Question 51. · Callwright inspector")

    page.get_by_label("Search").focus()
    for key in ("Tab", "Tab", "ArrowDown", "ArrowDown", "ArrowUp", "Enter", "Tab", "Tab"):
        page.keyboard.press(key)
    expect(page.locator("main")).to_be_focused()
    expect(page).to_have_title("Question 50. · Callwright inspector")
    page.get_by_text("Show older").press("Enter")
    expect(page.locator("nav a").nth(50)).to_be_focused()

    for search, found in (
        ("QUESTION 0.", [f"Question {number}0." for number in (5, 4, 3, 2, 1, "")]),
        (asked[1].id.replace("resp_", "chatcmpl-"), ["Question 1."]),
    ):
        page.get_by_label("Search").fill(search)
        expect(page.locator("nav .question")).to_have_text(found)
    expect(page.locator("main h1")).to_have_text("Question 1.")
    for search, reason in (("absent", "No question matches."), ("status:x", "Use one of")):
        page.get_by_label("Search").fill(search)
        expect(page.locator("#no-rows")).to_contain_text(reason)


@pytest.mark.parametrize(
    ("talk_of", "database", "credential"),
    [
        (ResponsesTalk, "sqlite", "key"),
        (ResponsesTalk, "postgresql", "token"),
        (ChatTalk, "sqlite", "token"),
        (ChatTalk, "postgresql", "key"),
        (MessagesTalk, "sqlite", "key"),
        (MessagesTalk, "postgresql", "token"),
    ],
)
def test_an_agent_that_stores_nothing(visit, start, store, upstream, talk_of, credential):
    issuer = Issuer(upstream[0].metadata, upstream[1])
    oidc = {"issuer": issuer.url, "audience": "callwright"}
    model, client = start(store=store, oidc=oidc, record_all=True, upstream={"programs": "offered"})
    owner, stranger = (
        keys(store, "create", name).strip() if credential == "key" else issuer.token(sub=name)
        for name in ("owner", "stranger")
    )
    whose = {"metadata": {"user_id": "u_7"}} if talk_of is MessagesTalk else {"user": "u_7"}
    talk = talk_of(client.sdk.with_options(api_key=owner, max_retries=0), tools=TOOLS, **whose)
    code = "const note = await tools.save_note({text: 'milk'});\nreturn note.size.value;"
    model.replies("Hello.", call("set_lamp", room="den"), ["One moment.", program(code)], "Sorry.")
    talk.say("Hi")
    talk.say("Note the milk.")
    talk.answer('{"id": 1}')
    model.replies(HttpError(400, {"error": {"message": "No such model."}}))
    with pytest.raises(Exception, match="No such model"):
        talk.say("And the eggs.")

    page = visit(client)
    enter(page, owner)

    expect(page.locator("nav .question")).to_have_text(["And the eggs.", "Note the milk.", "Hi"])
    expect(page.locator(".failed")).to_contain_text(["HTTP error 400"])
    page.get_by_label("Search").fill("user:u_7 tool:save_note sorry status:failed")
    row = ["1 call · 45 tokens · 1 correction", "a program failed"]
    expect(page.locator("nav .figures > *")).to_have_text(row)
    page.locator("nav a").click()
    expect(steps(page)).to_have_text(
        [
            *("User", "Model turn", "Program", "1 call from the program"),
            *("Program failed", "Model turn", "Answer"),
        ]
    )
    expect(page.locator(".tiles .value")).to_contain_text(["2", "1", "45"])
    expect(page.locator(".sent")).to_have_text('set_lamp({"room": "den"})')
    expect(page.locator(".listing mark")).to_have_text("return note.size.value;")
    expect(page.locator(".label")).to_have_text("user:u_7")

    page.get_by_text("Forget key").click()
    enter(page, stranger)
    expect(page.locator("#empty")).to_contain_text("records every request", use_inner_text=True)
    assert (page.get_by_label("Search").input_value(), "#" in page.url) == ("", False)
    assert "milk" not in page.content()


def test_a_key_shows_its_own_tenant_until_it_is_revoked(visit, start, store):
    model, client = start(store=store)
    model.always("Hi.")
    made = [keys(store, "create", name) for name in ("owner", "stranger")]
    owner, stranger = (Client(client.sdk.with_options(api_key=key.strip())) for key in made)
    secret = owner.ask("The owner's question")
    # The id of an item names its response, and must not lead another tenant there.
    stranger.ask([*secret.items, {"role": "user", "content": "The stranger's question"}])
    page = visit(client)

    enter(page, "cw_wrong")
    expect(page.locator("#refusal")).to_be_visible()
    enter(page, stranger.sdk.api_key)
    expect(page.locator("nav .question")).to_have_text(["The stranger's question"])
    page.get_by_text("1 step before").click()
    expect(page.locator(".earlier .assistant")).to_be_visible()
    expect(page.locator(".response")).to_have_count(1)

    page.get_by_text("Forget key").click()
    expect(page.get_by_label("API key")).to_be_visible()
    held = []
    page.route("**/questions?*", lambda route: held.append(route), times=1)
    enter(page, owner.sdk.api_key)
    expect(page.locator("#problem")).to_contain_text("slow to answer")
    held[0].abort()
    expect(page.locator("#tenant")).to_have_text("owner")
    page.reload()
    expect(page.locator("nav .question")).to_have_text(["The owner's question"])

    keys(store, "revoke", "owner")
    expect(page.locator("#refusal")).to_be_visible()
    assert "owner's question" not in page.content()
