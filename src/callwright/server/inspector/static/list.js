// The questions. Rows come and go only when the reader asks; a poll changes a row within its box.

import { $, badge, el, say } from "./dom.js";
import { askedAt, count, moment, verdict } from "./format.js";
import { Asker } from "./server.js";

const STEPS = { ArrowDown: "nextElementSibling", ArrowUp: "previousElementSibling" };

const asker = new Asker();
const rows = new Map(); // By question id, newest first.
let search = "";
let currentId;
let onPage;

/** `listener` gets each page of questions, once the list has it. */
export function start(listener) {
  onPage = listener;
  $("refresh").onclick = () => load(search);
  $("older").onclick = () => ask({ before: [...rows.keys()].at(-1) }, appendOlder);
  $("questions").onkeydown = (event) => {
    const next = event.target.parentElement[STEPS[event.key]];
    if (!next) return;
    event.preventDefault();
    next.firstChild.focus();
  };
  $("questions").addEventListener("focusin", (event) => makeTabStop(event.target));
  return load("");
}

export function load(wanted) {
  asker.restart();
  search = wanted;
  return ask({}, replace);
}

export function poll() {
  return ask({ recent: true }, (page) => (rows.size ? update(page) : replaceIfAny(page)));
}

export function markCurrent(id) {
  rows.get(currentId)?.link.removeAttribute("aria-current");
  rows.get((currentId = id))?.link.setAttribute("aria-current", "true");
}

export const isEmpty = () => !rows.size && !search;
export const newest = () => $("questions").querySelector("a")?.hash.slice(1);

function ask(query, draw) {
  return asker.ask(
    `questions?${new URLSearchParams({ search, ...query })}`,
    (page) => {
      draw(page);
      onPage(page);
    },
    (refusal) => {
      replace({ questions: [] });
      say("no-rows", refusal);
      if (!search) say("problem", refusal);
    },
  );
}

function replaceIfAny(page) {
  if (page.questions.length) replace(page);
}

function replace(page) {
  rows.clear();
  $("questions").replaceChildren();
  append(page);
  makeTabStop($("questions").querySelector("a"));
  offer(0);
}

function append({ questions, has_more }) {
  for (const question of questions.filter(({ id }) => !rows.has(id))) {
    const link = el("a");
    link.tabIndex = -1;
    rows.set(question.id, { link });
    fill(question);
    $("questions").append(el("li", link));
  }
  markCurrent(currentId);
  $("older").hidden = !has_more;
  say("no-rows", rows.size ? "" : "No question matches.");
}

/** The focus goes on to the first of them, since its button may go. */
function appendOlder(page) {
  const hadFocus = document.activeElement === $("older");
  append(page);
  if (hadFocus) rows.get(page.questions[0]?.id)?.link.focus({ preventScroll: true });
}

function update({ questions, has_more }) {
  const floor = $("older").hidden ? "" : [...rows.keys()].at(-1);
  questions.filter(({ id }) => rows.has(id)).forEach(fill);
  const news = questions.filter(({ id }) => !rows.has(id) && id > floor).length;
  offer(news, has_more && news === questions.length);
}

function offer(news, hasMore) {
  $("refresh").textContent = news ? `${news}${hasMore ? "+" : ""} new` : "Refresh";
  $("refresh").classList.toggle("primary", news > 0);
}

/** The whole list is one stop of the Tab key, and the arrows move within it. */
function makeTabStop(link) {
  for (const row of rows.values()) row.link.tabIndex = row.link === link ? 0 : -1;
}

function fill(question) {
  const row = rows.get(question.id);
  if (row.drawnFrom === JSON.stringify(question)) return;
  row.drawnFrom = JSON.stringify(question);
  const [word, tone] = verdict(question);
  const corrections = question.reasks + question.repairs;
  const figures = [
    question.calls && `${count(question.calls, "call")} · `,
    count(question.input_tokens + question.output_tokens, "token"),
    corrections && [" · ", el("span.corrections", count(corrections, "correction"))],
  ];
  row.link.href = `#${question.last}`;
  row.link.replaceChildren(
    el(`span.dot.${tone}`),
    el("span.question", question.title || question.id),
    el("time", moment(askedAt(question))),
    el("span.figures", el("span.line", figures), tone !== "good" && badge(word, tone)),
  );
}
