// Joins the list, the open trace and the address. What a reader sees changes only at their word.

import { $, say } from "./dom.js";
import { responseIdIn } from "./format.js";
import * as list from "./list.js";
import * as reading from "./reading.js";
import { hasKey, signOut, sleep } from "./server.js";
import { code } from "./text.js";

const POLL_MS = 2000;
const TYPING_MS = 200;

let typing;

const chosen = () => location.hash.slice(1);

function openChosen() {
  const wanted = chosen() || list.newest();
  if (wanted) reading.open(wanted);
  document.body.dataset.view = chosen() ? "trace" : list.isEmpty() ? "empty" : "list";
}

function onPage({ tenant, records_all, is_catching_up }) {
  const isFirst = ["loading", "empty"].includes(document.body.dataset.view);
  say("tenant", hasKey() ? tenant : "");
  $("forget").hidden = !hasKey();
  document.body.classList.toggle("records-all", records_all);
  document.body.classList.toggle("catching-up", is_catching_up);
  if (isFirst) openChosen();
}

async function keepPolling(part) {
  for (;;) {
    await sleep(POLL_MS);
    if (!document.hidden) await part.poll();
  }
}

$("snippet").append(
  code(`from openai import OpenAI

client = OpenAI(base_url="${new URL("v1", location.href)}", api_key="your-key")
print(client.responses.create(model="my-model", input="Hello").output_text)`),
);
$("forget").onclick = () => {
  history.replaceState(null, "", location.pathname);
  signOut();
};
$("search").oninput = () => {
  const search = $("search").value.trim();
  clearTimeout(typing);
  typing = setTimeout(list.load, TYPING_MS, search);
  if (responseIdIn(search)) location.hash = responseIdIn(search);
};

await list.start(onPage);
window.onhashchange = openChosen;
keepPolling(list);
keepPolling(reading);
