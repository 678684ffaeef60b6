// Numbers as people read them.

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

/** The word and the colour for how a response ended. */
export function outcome({ status, waits_for }) {
  if (status === "in_progress") return ["in progress", "busy"];
  if (status !== "completed") return [status, status === "failed" ? "bad" : "warn"];
  if (waits_for) return [`waits for ${waits_for}`, waits_for === "approval" ? "warn" : "busy"];
  return [status, "good"];
}
