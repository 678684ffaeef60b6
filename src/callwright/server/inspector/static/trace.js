// The timeline of a trace, step by step.

import { badge, el } from "./dom.js";
import { count, duration, number, outcome, size } from "./format.js";
import { block, listing, preview, prose } from "./text.js";
import { pause } from "./totals.js";

const CALLS_AT_FIRST = 5;
const MORE_CALLS = 200;
const ROLES = { assistant: "Answer", refusal: "Refusal", reasoning: "Reasoning" };
const APPROVALS = {
  requested: ["needs approval", "warn"],
  approved: ["approved", "good"],
  denied: ["denied", "bad"],
};

export function story({ earlier, steps }) {
  const before = el("span.line", `${count(earlier.length, "step")} before this question`);
  const fold = folded(before, () => timeline(earlier));
  return [earlier.length && el("div.earlier", fold), timeline(steps)];
}

function timeline(steps) {
  const entries = [];
  let earlier;
  for (const step of withCallsJoined(steps)) {
    entries.push(DRAW[step.kind](step, earlier));
    if (step.kind === "response") earlier = step;
  }
  return el("ol.timeline", entries);
}

function withCallsJoined(steps) {
  const joined = [];
  for (const step of steps) {
    const last = joined.at(-1);
    if (step.kind !== "call") joined.push(step);
    else if (last?.calls?.[0]?.program === step.program && last?.kind === "round")
      last.calls.push(step);
    else joined.push({ kind: "round", calls: [step] });
  }
  return joined;
}

function entry(classes, title, figures, ...body) {
  const aside = el("span.quiet", figures.filter(Boolean).join(" · "));
  return el(`li.${classes}`, el("div.head", el("h2", title), aside), body);
}

const DRAW = {
  response(response, earlier) {
    const { id, status, seconds, is_aside } = response;
    const link = el("a", id);
    link.href = `#${id}`;
    const waited = pause(earlier, response);
    return el(
      "li.response",
      link,
      !/^(completed|waiting)/.test(status) && badge(...outcome(status)),
      is_aside && badge("not in the later history"),
      el("span", waited && `after ${duration(waited)} · `, `took ${duration(seconds)}`),
    );
  },

  said({ role, text }) {
    const title = ROLES[role] ?? role[0].toUpperCase() + role.slice(1);
    if (role in ROLES && role !== "reasoning") return entry(`said.${role}`, title, [], prose(text));
    if (role === "user") return entry("said.user", title, [], prose(text));
    return entry(
      "note",
      title,
      [],
      folded(el("span.line", preview(text)), () => prose(text)),
    );
  },

  turn({ seconds, input_tokens, output_tokens, rejected, repairs }) {
    return entry(
      "turn",
      "Model turn",
      [`${number(input_tokens)} in`, `${number(output_tokens)} out`, duration(seconds)],
      rejected.map(([fault, sent]) =>
        el(
          "div.correction",
          badge("Rejected try", "warn"),
          fault && el("div.prose", fault),
          sent && el("pre.sent", sent),
        ),
      ),
      repairs.map(([tool, before, after]) =>
        el(
          "div.correction",
          badge(`Repaired ${tool}`, "warn"),
          after && el("div", el("pre.before", before), el("pre.after", after)),
        ),
      ),
    );
  },

  program({ code, seconds, is_kept, failed_line }) {
    const figures = [is_kept && "kept from the client", seconds && duration(seconds)];
    const source = block(code, (text) => listing(text, failed_line));
    return entry("program", "Program", figures, source);
  },

  round({ calls }) {
    const title = count(calls.length, "call") + (calls[0].program ? " from the program" : "");
    return entry("call", title, [], callList(calls));
  },

  result({ text, failed, calls, read_bytes }) {
    const figures = [
      `read ${size(read_bytes)} in ${count(calls, "call")}`,
      `the model saw ${size(text.bytes)}`,
    ];
    const [classes, title] = failed ? ["failed", "Program failed"] : ["program", "Program result"];
    return entry(classes, title, figures, block(text));
  },

  note: ({ title, text, failed }) =>
    entry(failed ? "failed" : "note", title, [], text && prose(text)),
};

function callList(calls) {
  const more = el("button");
  const list = el("div.calls", more);
  let drawn = 0;
  const draw = (howMany) => {
    more.before(...calls.slice(drawn, (drawn += howMany)).map(callRow));
    const left = calls.length - drawn;
    if (left > 0)
      more.textContent =
        left > MORE_CALLS ? `Show ${MORE_CALLS} of ${number(left)} more` : `Show ${left} more`;
    else more.remove();
  };
  more.onclick = () => draw(MORE_CALLS);
  draw(calls.length > CALLS_AT_FIRST + 1 ? CALLS_AT_FIRST : calls.length);
  return list;
}

function callRow({ name, server, arguments: given, result, approval, failed, seconds }) {
  const figures = [seconds !== undefined && duration(seconds), result && size(result.bytes)];
  const line = [
    el("span.name", server && el("span.quiet", `${server} / `), name),
    el("span.line", el("span.given", preview(given)), result && ` → ${preview(result)}`),
    approval && badge(...APPROVALS[approval]),
    failed && approval !== "denied" && badge("failed", "bad"),
    !result && approval !== "requested" && badge("no result yet", "busy"),
    el("span.figures", figures.filter(Boolean).join(" · ")),
  ];
  return folded(line, () => [
    el("h3", "Arguments"),
    block(given),
    result && [el("h3", "Result"), block(result)],
  ]);
}

/** The body is drawn when it is first opened. */
function folded(line, body) {
  const details = el("details", el("summary", line));
  details.addEventListener("toggle", () => details.append(el("div.body", body())), { once: true });
  return details;
}
