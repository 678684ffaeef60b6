// The head of a trace: what it cost, and where the time went.

import { badge, el } from "./dom.js";
import { askedAt, count, duration, moment, number, size, sum, verdict } from "./format.js";

export function totals({ question, model, labels, is_recording, steps }) {
  const of = (kind) => steps.filter((step) => step.kind === kind);
  const { turns, repairs, reasks, calls, input_tokens: read, output_tokens: written } = question;
  const inner = of("call").filter((call) => call.program).length;
  return [
    el("h1", question.title || "Response"),
    el(
      "p.byline",
      badge(...verdict(question)),
      model && el("span", model),
      el("span", moment(askedAt(question))),
      is_recording && badge("only in the inspector"),
      Object.entries(labels).map(([name, value]) => el("code.label", `${name}:`, el("b", value))),
    ),
    el(
      "dl.tiles",
      tile("Model turns", number(turns), `${count(repairs, "repair")}, ${count(reasks, "re-ask")}`),
      tile("Tool calls", number(calls), `${number(inner)} from programs`),
      tile("Tokens", number(read + written), `${number(read)} in, ${number(written)} out`),
      of("result").length && keptOut(of("result")),
    ),
    times(of("response"), of("turn"), of("program")),
  ];
}

/** How long the application took over the calls of one response, before it sent the next. */
export function pause(before, after) {
  if (!before?.status.startsWith("waiting")) return 0;
  return Math.max(0, after.started_at - before.started_at - before.seconds);
}

function tile(label, value, detail, selector = "div") {
  return el(selector, el("dt", label), el("dd.value", value), el("dd.quiet", detail));
}

function keptOut(results) {
  const read = sum(results, (result) => result.read_bytes);
  const seen = sum(results, (result) => result.text.bytes);
  const detail = `${size(read)} read, ${size(seen)} shown`;
  return tile("Kept out of context", size(Math.max(0, read - seen)), detail, "div.kept");
}

function times(responses, turns, programs) {
  const [inServer, inModel, inPrograms] = [responses, turns, programs].map((list) =>
    sum(list, (one) => one.seconds),
  );
  const pauses = responses.map((response, index) => pause(responses[index - 1], response));
  const parts = [
    ["turn", "Model", inModel],
    ["program", "Programs", inPrograms],
    ["call", "Application", sum(pauses, (seconds) => seconds)],
    ["note", "MCP and server", inServer - inModel - inPrograms],
  ].filter(([, , seconds]) => seconds > 0);
  const total = sum(parts, ([, , seconds]) => seconds);
  const bar = parts.map(([kind, , seconds]) => {
    const part = el(`span.${kind}`);
    part.style.flexGrow = (100 * seconds) / total;
    return part;
  });
  const legend = parts.map(([kind, label, seconds]) =>
    el(`span.${kind}`, `${label} `, el("b", duration(seconds))),
  );
  return el("div.times", el("div.bar", bar), el("p.legend", legend, el("b", duration(total))));
}
