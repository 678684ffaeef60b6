// The open trace. It is drawn when the reader opens it; a poll only offers what has come since.

import { $, el } from "./dom.js";
import { responseIdIn } from "./format.js";
import { markCurrent } from "./list.js";
import { Asker } from "./server.js";
import { totals } from "./totals.js";
import { story } from "./trace.js";

const NAME = document.title;

const asker = new Asker();
let shown; // The question, as the trace has it.

export function open(text) {
  const id = responseIdIn(text);
  asker.restart();
  $("continued").hidden = true;
  if (!id) return refuse(`“${text}” is not the id of a response.`);
  $("trace").ariaBusy = "true";
  const onTrace = (trace) => {
    draw(trace.question, totals(trace), story(trace));
    return poll();
  };
  return asker.ask(`responses/${id}`, onTrace, refuse);
}

export function poll() {
  if (!shown || $("trace").ariaBusy) return;
  const offer = (latest) => {
    $("continued").hidden = JSON.stringify(latest) === JSON.stringify(shown);
    $("continued").onclick = () => {
      history.replaceState(null, "", `#${latest.last}`);
      $("reading").focus(); // The button that has the focus is about to go.
      open(latest.last);
    };
  };
  return asker.ask(`questions/${shown.id}`, offer, refuse);
}

function refuse(reason) {
  draw(undefined, el("h1", "Nothing to show"), el("p.refusal", reason));
}

function draw(question, ...content) {
  const top = question?.id === shown?.id ? $("reading").scrollTop : 0;
  shown = question;
  $("continued").hidden = true;
  $("trace").replaceChildren(el("div", content));
  $("trace").ariaBusy = null;
  $("reading").scrollTop = top;
  document.title = question ? `${question.title || question.id} · ${NAME}` : NAME;
  markCurrent(question?.id);
}
