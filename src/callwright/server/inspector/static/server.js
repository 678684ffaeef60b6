// Asks the server until it answers, and gets a key from the reader when it wants one.

import { $, say } from "./dom.js";

const KEY = "callwright-key";
const REFUSAL = "callwright-refusal";
const RETRY_MS = 2000;
const SLOW_MS = 3000;
const GIVE_UP_MS = 30_000;

/** An answer that asking again would not change. */
class Refused extends Error {}

export const hasKey = () => sessionStorage.getItem(KEY) !== null;
export const sleep = (ms) => new Promise((resolve) => setTimeout(resolve, ms));

/** What one part of the page asks for. When that part starts anew, late answers are dropped. */
export class Asker {
  #current = new AbortController();

  restart() {
    this.#current.abort();
    this.#current = new AbortController();
  }

  async ask(path, onAnswer, onRefusal) {
    const { signal } = this.#current;
    try {
      const answer = await get(path, signal);
      if (!signal.aborted) return onAnswer(answer);
    } catch (fault) {
      if (signal.aborted) return;
      if (!(fault instanceof Refused)) throw fault;
      onRefusal(fault.message);
    }
  }
}

/** A new page, so that nothing of one tenant is left for the next. */
export function signOut(refusal) {
  sessionStorage.removeItem(KEY);
  if (refusal) sessionStorage.setItem(REFUSAL, refusal);
  location.reload();
  return new Promise(() => {});
}

async function get(path, signal) {
  for (;;) {
    const { status, body } = await tryOnce(path, signal);
    signal.throwIfAborted();
    const message = body?.error?.message ?? "The server does not answer.";
    const mayPass = !body || status >= 500;
    say("problem", mayPass ? `${message} Trying again…` : "");
    if (mayPass) await sleep(RETRY_MS);
    else if (status === 200) return body;
    else if (status === 401 || body.error?.code === "insufficient_scope") await signIn(message);
    else throw new Refused(message);
  }
}

async function tryOnce(path, signal) {
  const slow = setTimeout(say, SLOW_MS, "problem", "The server is slow to answer. Still waiting…");
  try {
    const reply = await fetch(`inspector/${path}`, {
      headers: hasKey() ? { Authorization: `Bearer ${sessionStorage.getItem(KEY)}` } : {},
      signal: AbortSignal.any([signal, AbortSignal.timeout(GIVE_UP_MS)]),
    });
    return { status: reply.status, body: await reply.json() };
  } catch {
    return {};
  } finally {
    clearTimeout(slow);
  }
}

async function signIn(refusal) {
  const view = document.body.dataset;
  if (hasKey() || view.view !== "loading") await signOut(hasKey() && refusal);
  say("refusal", sessionStorage.getItem(REFUSAL));
  sessionStorage.removeItem(REFUSAL);
  view.view = "login";
  $("key").focus();
  await new Promise((resolve) => {
    $("login").onsubmit = (event) => resolve(event.preventDefault());
  });
  sessionStorage.setItem(KEY, $("key").value.trim());
  $("key").value = "";
  view.view = "loading";
}
