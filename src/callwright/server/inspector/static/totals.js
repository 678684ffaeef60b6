// The head of a trace: what it cost, and where the time went.

import { badge, el } from "./dom.js";
import { count, duration, moment, number, outcome, size, sum } from "./format.js";

export function totals(steps) {
  const of = (kind) => steps.filter((step) => step.kind === kind);
  const [responses, turns, calls, results] = ["response", "turn", "call", "result"].map(of);
  const { summary, model } = responses.at(-1);
  const [read, written] = ["input_tokens", "output_tokens"].map((key) => sum(turns, (t) => t[key]));
  const [repairs, reasks] = ["repairs", "reasks"].map((key) => sum(turns, (t) => t[key].length));
  const inner = calls.filter((call) => call.program).length;
  return [
    el("h1", summary.question || "Response"),
    el(
      "p.byline",
      badge(...outcome(summary)),
      el("span", model),
      el("span", moment(summary.started_at)),
    ),
    el(
      "dl.tiles",
      tile(
        "Model turns",
        number(turns.length),
        `${count(repairs, "repair")}, ${count(reasks, "re-ask")}`,
      ),
      tile("Tool calls", number(calls.length), `${number(inner)} from programs`),
      tile("Tokens", number(read + written), `${number(read)} in, ${number(written)} out`),
      results.length && keptOut(results),
    ),
    times(responses, turns, of("program")),
  ];
}

/** How long the application took over the calls of one response, before it sent the next. */
export function pause(before, after) {
  if (!before?.waits_for) return 0;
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
  const summaries = responses.map((response) => response.summary);
  const [inServer, inModel, inPrograms] = [summaries, turns, programs].map((list) =>
    sum(list, (one) => one.seconds),
  );
  const pauses = summaries.map((summary, index) => pause(summaries[index - 1], summary));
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
