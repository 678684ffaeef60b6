"""The inspector, in Chromium. A fault in the page, or a request to another host, fails any test."""

import json
import shutil

import pytest
from playwright.sync_api import expect, sync_playwright
from support import scenes
from support.client import Client
from support.processes import run
from support.tools import PROGRAMS, SAVE_NOTE, for_programs, output

from callwright.testing import Reply, call, program, reasoning, refusal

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

    def visit(client, response=None, width=1280):
        root = str(client.sdk.base_url).removesuffix("v1/")
        page = context.new_page()
        page.set_viewport_size({"width": width, "height": 800})
        page.on("pageerror", lambda fault: faults.append(fault))
        page.on("dialog", lambda dialog: faults.append(dialog.message))
        page.on("console", lambda line: "Failed to load" in line.text or faults.append(line.text))
        page.on("request", lambda sent: sent.url.startswith(root) or faults.append(sent.url))
        page.goto(f"{root}#{response.id}" if response else root)
        return page

    yield visit
    context.close()
    assert faults == []


def steps(page):
    return page.locator(".timeline h2")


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
    page.get_by_text("A later response").click()
    expect(page.locator(".response a")).to_have_count(2)


def test_reasks_and_repairs(visit, model, plain):
    page = visit(plain, scenes.corrected(model, plain))

    expect(steps(page)).to_have_text(["User", "Instructions", "Model turn", "Reasoning", "1 call"])
    expect(page.locator(".correction").first).to_contain_text('"level" is a required property')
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
    expect(steps(page)).to_contain_text(["Program failed", "Refusal", "Answer", "Incomplete"])

    plain.sdk.responses.delete(first.id)
    expect(visit(plain, first).locator("#problem")).to_contain_text("not found")


def test_whatever_is_written_stays_text(visit, model, plain):
    tools = [PROGRAMS, for_programs(SAVE_NOTE | {"name": "<b>note</b>"})]
    code = f'return await tools["<b>note</b>"]({json.dumps({"text": HOSTILE})})'
    model.replies(call(HOSTILE), [reasoning(HOSTILE), program(code)], f"{HOSTILE}\u202eexe.txt")
    image = {"type": "input_image", "image_url": "data:image/svg+xml;base64,PHN2Zy8+"}
    question = [{"role": "user", "content": [{"type": "input_text", "text": HOSTILE}, image]}]
    first = plain.ask(question, tools=tools, instructions=HOSTILE, model=HOSTILE)
    results = [output(first.made[0], HOSTILE)]
    last = plain.ask(results, tools=tools, previous_response_id=first.id, model=HOSTILE)

    page = visit(plain, last)
    page.locator(".calls summary").click()

    for place in ("h1", "nav [aria-current]", ".byline", ".user", ".correction", ".calls .body"):
        expect(page.locator(place).last).to_contain_text(HOSTILE)
    expect(page.locator(".assistant .prose")).to_have_text(f"{HOSTILE}U+202Eexe.txt")
    expect(page.locator(".calls .name")).to_have_text("<b>note</b>")
    expect(page.locator(":is(main, nav) :is(img, script, [href^=javascript])")).to_have_count(0)


def test_the_policy_forbids_markup(browser, server):
    with browser.new_page() as page:
        policy = page.goto(server.base_url.removesuffix("v1")).headers["content-security-policy"]
        with pytest.raises(Exception, match="TrustedHTML"):
            page.evaluate("() => { document.body.innerHTML = '<b>' }")

    assert "default-src 'none'" in policy
    assert "unsafe" not in policy


def test_long_texts_and_long_numbers_on_a_narrow_screen(visit, model, plain):
    model.replies(call("save_note", text="w" * 30_000), "Saved.")
    first = plain.ask("q" * 500, tools=[SAVE_NOTE])
    plain.ask([output(first.made[0], {"id": 2**64 + 1})], previous_response_id=first.id)

    page = visit(plain, width=360)
    expect(page.locator("nav a").first).to_be_visible()
    expect(page.locator("main")).to_be_hidden()
    page.locator("nav a").first.click()
    page.locator(".calls summary").click()

    expect(page.locator(".calls .body")).to_contain_text("Cut here. The whole is 30 kB.")
    expect(page.locator(".calls .body")).to_contain_text(str(2**64 + 1))
    assert page.locator("main").evaluate("(main) => main.scrollWidth") <= 360
    page.get_by_text("All responses").click()
    expect(page.locator("nav")).to_be_visible()


def test_the_list_follows_the_server_and_pages_back(visit, start):
    model, client = start()
    model.always("Hi.")
    client.ask("Private", store=False)
    page = visit(client)
    expect(page.get_by_text("No responses yet")).to_be_visible()

    for number in range(52):
        client.ask(f"Question {number}.")

    expect(page.locator("h1:visible")).to_have_text("Question 51.")
    expect(page.locator("nav li")).to_have_count(50)
    page.get_by_text("Show older").click()
    expect(page.locator("nav li")).to_have_count(52)
    page.get_by_label("Filter").fill("question 0")
    expect(page.locator("nav .question")).to_have_text(["Question 0."])

    page.locator("main h1").click()
    client.ask("Question 0, again.")
    expect(page.locator("nav li")).to_have_count(2)
    expect(page.locator("main h1")).to_have_text("Question 51.")


def test_a_key_shows_its_own_tenant_until_it_is_revoked(visit, start, store):
    model, client = start(store=store)
    model.always("Hi.")
    # In processes of their own, since Playwright keeps an event loop running in this thread.
    made = [run("keys", "create", name, "--store", store).stdout for name in ("owner", "stranger")]
    owner, stranger = (Client(client.sdk.with_options(api_key=key.strip())) for key in made)
    secret = owner.ask("The owner's question")
    # The id of an item names its response, and must not lead another tenant there.
    stranger.ask([*secret.items, {"role": "user", "content": "The stranger's question"}])
    page = visit(client)

    def enter(key):
        page.get_by_label("API key").fill(key)
        page.keyboard.press("Enter")

    enter("cw_wrong")
    expect(page.locator("#refusal")).to_be_visible()
    enter(stranger.sdk.api_key)
    expect(page.locator("nav .question")).to_have_text(["The stranger's question"])
    expect(page.locator(".response")).to_have_count(1)

    page.get_by_text("Forget key").click()
    enter(owner.sdk.api_key)
    expect(page.locator("#tenant")).to_have_text("owner")
    page.reload()
    expect(page.locator("nav .question")).to_have_text(["The owner's question"])

    run("keys", "revoke", "owner", "--store", store)
    expect(page.get_by_label("API key")).to_be_visible()
    assert "owner's question" not in page.content()
