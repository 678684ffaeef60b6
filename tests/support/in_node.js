// Runs a JSON list of programs from stdin, one after another, with the tools of `sandboxes.py`.

const { formatWithOptions } = require("node:util");

const ON_ONE_LINE = { breakLength: Infinity, compact: true, depth: null, maxArrayLength: null };
const AsyncFunction = (async () => {}).constructor;
const programs = JSON.parse(require("node:fs").readFileSync(0, "utf8"));
const runs = [];

const asText = (value) => (typeof value === "object" ? JSON.stringify(value) : String(value));

async function run(code) {
  const [lines, calls] = [[], []];
  runs.push({ ok: true, lines, calls });
  const log = (...values) => void lines.push(formatWithOptions(ON_ONE_LINE, ...values));
  const toolNamed = (name) => (argument = {}) => {
    const json = JSON.stringify(argument);
    calls.push([name, json]);
    return new Promise((resolve, reject) => {
      setImmediate(() => (name === "fail" ? reject(new Error(argument.message)) : resolve(JSON.parse(json))));
    });
  };
  globalThis.tools = new Proxy({}, { get: (_, name) => toolNamed(name) });
  globalThis.text = (value) => void lines.push(asText(value));
  globalThis.console = { log, info: log, warn: log, error: log, debug: log };
  const value = await new AsyncFunction(code)();
  if (value !== undefined) lines.push(asText(value));
}

const noteFailure = () => (runs.at(-1).ok = false);
process.on("uncaughtException", noteFailure);

// The event loop is empty, so the last program has finished all that it started.
process.on("beforeExit", () => {
  if (runs.length < programs.length) setImmediate(() => run(programs[runs.length]).catch(noteFailure));
});
process.on("exit", () => require("node:fs").writeFileSync(process.argv[2], JSON.stringify(runs)));
