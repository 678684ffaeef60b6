// The recent responses. Those that work on one question share a row, which opens the last of them.

import { badge, el } from "./dom.js";
import { count, moment, outcome, sum } from "./format.js";

/** Takes responses newest first, and returns lists of them, in the same order. */
export function grouped(responses) {
  const groups = [];
  const awaiting = new Map();
  for (const response of responses) {
    let group = awaiting.get(response.id);
    if (group?.[0].question !== response.question) groups.push((group = []));
    group.push(response);
    if (!awaiting.has(response.follows)) awaiting.set(response.follows, group);
  }
  return groups;
}

export function row(group, selectedId) {
  const [last] = group;
  const [word, tone] = outcome(last);
  const calls = sum(group, (one) => one.calls);
  const corrections = sum(group, (one) => one.corrections);
  const figures = [
    calls && count(calls, "call"),
    count(
      sum(group, (one) => one.tokens),
      "token",
    ),
  ];
  const link = el(
    "a",
    el(`span.dot.${tone}`),
    el("span.question", last.question || last.id),
    el("time", moment(last.started_at)),
    el(
      "span.figures",
      figures.filter(Boolean).join(" · "),
      corrections && badge(count(corrections, "correction"), "warn"),
      tone !== "good" && badge(word, tone),
    ),
  );
  link.href = `#${last.id}`;
  if (group.some((one) => one.id === selectedId)) link.setAttribute("aria-current", "true");
  return el("li", link);
}
