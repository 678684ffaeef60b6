// Numbers, times, ids and outcomes as people read them.

const short = new Intl.NumberFormat("en", { maximumSignificantDigits: 3 });

export const sum = (list, of) => list.reduce((total, one) => total + (of(one) ?? 0), 0);
export const number = (value) => value.toLocaleString("en");
export const count = (value, noun) => `${number(value)} ${noun}${value === 1 ? "" : "s"}`;

export function duration(seconds) {
  if (seconds < 0.001) return "<1 ms";
  if (seconds < 1) return `${Math.round(seconds * 1000)} ms`;
  return seconds < 120 ? `${short.format(seconds)} s` : `${number(Math.round(seconds / 60))} min`;
}

export function size(bytes) {
  if (bytes < 1e3) return `${bytes} B`;
  return bytes < 1e6 ? `${short.format(bytes / 1e3)} kB` : `${short.format(bytes / 1e6)} MB`;
}

export function moment(seconds) {
  const date = new Date(seconds * 1000);
  const isToday = date.toDateString() === new Date().toDateString();
  return date.toLocaleString([], { timeStyle: "short", dateStyle: isToday ? undefined : "medium" });
}

/** An id begins with its time. */
export const askedAt = ({ id }) => parseInt(id.slice("resp_".length).slice(0, 12), 16) / 1000;

/** Each API has its own prefix for the same digits. */
export function responseIdIn(text) {
  const found = /^(?:resp_|msg_|chatcmpl-)([0-9a-f]{36})$/.exec(text);
  return found && `resp_${found[1]}`;
}

const OUTCOMES = {
  completed: ["completed", "good"],
  failed: ["failed", "bad"],
  in_progress: ["in progress", "busy"],
  waiting_for_results: ["waiting", "busy"],
  waiting_for_approval: ["needs approval", "warn"],
};

/** The words and the colour for a status. */
export const outcome = (status) => OUTCOMES[status] ?? [status, "warn"];

/** The same for a question, which is not simply good if something failed on its way. */
export function verdict({ status, failed_programs, failed_responses }) {
  if (status !== "completed") return outcome(status);
  if (failed_programs) return ["a program failed", "warn"];
  return failed_responses ? ["a request failed", "warn"] : outcome(status);
}
