// Keeps the page in step with the server: the key, the list and the chosen response.

import { el } from "./dom.js";
import { grouped, row } from "./list.js";
import { code } from "./text.js";
import { totals } from "./totals.js";
import { timeline } from "./trace.js";

const POLL_MS = 2000;
const KEY = "callwright-key";
const $ = (id) => document.getElementById(id);

class NeedsKey extends Error {}

let pages = 1;
let responses = [];
let drawn = {}; // What the list and the trace were last drawn from, so that a poll disturbs nothing.
let latest = 0; // Of refreshes that overlap, only the last may draw.

async function get(path) {
  const key = sessionStorage.getItem(KEY);
  const headers = key ? { Authorization: `Bearer ${key}` } : {};
  const reply = await fetch(`inspector/${path}`, { headers }).catch(() => {
    throw new Error("The server does not answer. Trying again…");
  });
  if (reply.ok) return reply.json();
  const body = await reply.json().catch(() => ({}));
  const message = body.error?.message ?? `The server answered ${reply.status}.`;
  throw reply.status === 401 || body.error?.code === "insufficient_scope"
    ? new NeedsKey(key ? message : "")
    : new Error(message);
}

async function getList() {
  const list = await get("responses");
  for (let page = 1; page < pages && list.has_more; page++) {
    const older = await get(`responses?before=${list.responses.at(-1).id}`);
    list.responses.push(...older.responses);
    list.has_more = older.has_more;
  }
  return list;
}

const chosenId = () => /^#(resp_\w+)$/.exec(location.hash)?.[1];
const shownId = () => chosenId() ?? responses[0]?.id;

async function refresh() {
  const turn = ++latest;
  try {
    const list = await getList();
    if (turn !== latest) return;
    responses = list.responses;
    drawFrame(list);
    drawList();
    const id = shownId();
    const version = JSON.stringify([id, responses.find((one) => one.id === id)]);
    if (id && version !== drawn.trace) {
      if (id !== drawn.id) $("trace").replaceChildren();
      const steps = await get(`responses/${id}`);
      if (turn !== latest) return;
      $("trace").replaceChildren(el("div", totals(steps), timeline(steps)));
      drawn = { ...drawn, id, trace: version };
    }
    say("problem", "");
  } catch (fault) {
    if (turn !== latest) return;
    drawn.trace = undefined;
    if (fault instanceof NeedsKey) askForKey(fault.message);
    else say("problem", fault.message);
  }
}

function say(id, text) {
  $(id).textContent = text;
  $(id).hidden = !text;
}

function drawFrame({ tenant, has_more }) {
  const hasKey = sessionStorage.getItem(KEY) !== null;
  document.body.dataset.view = chosenId() ? "trace" : responses.length ? "list" : "empty";
  say("tenant", hasKey ? tenant : "");
  $("forget").hidden = !hasKey;
  $("older").hidden = !has_more;
  const next = responses.find((one) => one.follows && one.follows === chosenId());
  $("continued").hidden = !next;
  $("continued").href = `#${next?.id ?? ""}`;
}

function drawList() {
  const wanted = $("filter").value.trim().toLowerCase();
  const matches = ({ id, question, status }) =>
    `${id} ${status} ${question}`.toLowerCase().includes(wanted);
  const groups = grouped(responses).filter((group) => group.some(matches));
  const version = JSON.stringify([groups, shownId()]);
  if (version === drawn.list) return;
  drawn.list = version;
  const focused = document.activeElement.getAttribute("href");
  $("responses").replaceChildren(...groups.map((group) => row(group, shownId())));
  const links = [...$("responses").querySelectorAll("a")];
  links.find((link) => link.getAttribute("href") === focused)?.focus({ preventScroll: true });
}

function askForKey(refusal) {
  sessionStorage.removeItem(KEY);
  [responses, drawn, pages] = [[], {}, 1];
  for (const id of ["responses", "trace"]) $(id).replaceChildren();
  for (const id of ["tenant", "problem"]) say(id, "");
  say("refusal", refusal);
  $("forget").hidden = true;
  document.body.dataset.view = "login";
  $("key").focus();
}

$("login").onsubmit = (event) => {
  event.preventDefault();
  sessionStorage.setItem(KEY, $("key").value.trim());
  $("key").value = "";
  refresh();
};
$("forget").onclick = () => {
  askForKey("");
  refresh();
};
$("older").onclick = () => {
  pages++;
  refresh();
};
$("filter").oninput = () => {
  const id = /^resp_[0-9a-f]{36}$/.exec($("filter").value.trim());
  if (id) location.hash = id[0];
  drawList();
};
window.onhashchange = refresh;
// With nothing chosen the newest response is shown, but not in the place of one that is being read.
for (const event of ["pointerdown", "wheel"]) {
  const pin = () => chosenId() || history.replaceState(null, "", `#${drawn.id}`);
  $("trace").addEventListener(event, pin, { passive: true });
}

$("snippet").append(
  code(`from openai import OpenAI

client = OpenAI(base_url="${new URL("v1", location.href)}", api_key="your-key")
print(client.responses.create(model="my-model", input="Hello").output_text)`),
);

for (;;) {
  if (!document.hidden && document.body.dataset.view !== "login") await refresh();
  await new Promise((resolve) => setTimeout(resolve, POLL_MS));
}
