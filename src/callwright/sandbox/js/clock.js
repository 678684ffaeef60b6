// Time and chance, made the same in every replay. Only timers move the clock.

const NativeDate = Date;
const MAX_TIMERS_PAST_THE_LIMIT = 100;
const timers = new Map(); // By id.
const schedule = []; // The next to fire is last. It may hold timers that were cleared.
let startTime = 0;
let maxSleep = 0;
let elapsed = 0;
let busyUntil = 0; // A timer that fires after all work is done is not worth a real wait.
let timersMade = 0;
let timersPastTheLimit = 0;
let randomState = 0;

function startClock({ time, seed, maxSleep: limit }) {
  startTime = time;
  randomState = seed;
  maxSleep = limit;
}

function noteBusy() {
  busyUntil = elapsed;
}

function addTimer(repeats, callback, delay, given) {
  if (typeof callback !== "function") {
    throw new TypeError("a timer needs a function. To sleep, `await new Promise((r) => setTimeout(r, ms))`.");
  }
  const period = delay >= 1 && delay < 2 ** 31 ? Math.trunc(delay) : 1;
  enqueue({ id: ++timersMade, callback, given, period, repeats, origin: new Error() });
  return timersMade;
}

function enqueue(timer) {
  timer.due = elapsed + timer.period;
  let [low, high] = [0, schedule.length];
  while (low < high) {
    const middle = (low + high) >> 1;
    if (schedule[middle].due > timer.due) low = middle + 1;
    else high = middle;
  }
  schedule.splice(low, 0, timer);
  timers.set(timer.id, timer);
}

function fireNextTimer() {
  let timer = schedule.pop();
  while (!timers.has(timer.id)) timer = schedule.pop();
  if (timer.due > maxSleep && (unsettledWork || ++timersPastTheLimit > MAX_TIMERS_PAST_THE_LIMIT)) {
    return fail(sleptTooLong(timer.origin));
  }
  elapsed = timer.due;
  if (timer.repeats) enqueue(timer);
  else timers.delete(timer.id);
  try {
    timer.callback(...timer.given);
  } catch (error) {
    fail(error);
  }
}

function sleptTooLong(error) {
  error.message = `a program may sleep for ${maxSleep / 1000} s in all. Wait less, and clear every interval.`;
  return error;
}

function clearTimer(id) {
  timers.delete(id);
}

// Mulberry32. Paused programs depend on this exact sequence.
function random32() {
  randomState = (randomState + 0x6d2b79f5) | 0;
  let mixed = Math.imul(randomState ^ (randomState >>> 15), randomState | 1);
  mixed ^= mixed + Math.imul(mixed ^ (mixed >>> 7), mixed | 61);
  return (mixed ^ (mixed >>> 14)) >>> 0;
}

// QuickJS misreads a zone that touches the time, as in the "2024-03-05 14:07:09.5-05:00" of Python
// and PostgreSQL, and does not know RFC 3339's small t. It also rolls over a field that is out of
// range, which makes a date of MySQL's "0000-00-00 00:00:00".
function readably(date) {
  if (typeof date !== "string") return date;
  if (isOutOfRange(date)) return "";
  if (date[10] === "T" && !date.endsWith("z")) return date;
  return date.toUpperCase().replace(/(\s\d\d?:\d\d(:\d\d(\.\d+)?)?)(?=[Z+-])/, "$1 ");
}

function isOutOfRange(date) {
  const [, month = 1, day = 1] =
    /^\s*\d{4}[-/.](\d\d?)(?!\d)(?:[-/.](\d\d?))?/.exec(date) ?? /^\s*(\d\d?)[-/.](\d\d?)[-/.]\d{4}/.exec(date) ?? [];
  const [, namedDay = 1] = /(?:^|\s)(\d\d?)[ -][a-z]{3,9}[ -]\d{4}/i.exec(date) ?? /[a-z]{3}\.? (\d\d?),? \d{4}/i.exec(date) ?? [];
  const [, hour = 0, minute = 0, second = 0] = /(\d+):(\d+)(?::(\d+))?/.exec(date) ?? [];
  const isPastMidnight = hour > 24 || (hour > 23 && (minute > 0 || second > 0));
  const isNoDay = [day, namedDay].some((one) => one < 1 || one > 31);
  return month < 1 || month > 12 || isNoDay || isPastMidnight || minute > 59 || second > 59;
}

const nativeDateParse = Date.parse;

patch(Math, { random: () => ((random32() >>> 5) * 2 ** 26 + (random32() >>> 6)) / 2 ** 53 });
patch(Date, { now: () => startTime + elapsed, parse: (date) => nativeDateParse(readably(date)) });

patch(globalThis, {
  setTimeout: (callback, delay, ...given) => addTimer(false, callback, delay, given),
  setInterval: (callback, delay, ...given) => addTimer(true, callback, delay, given),
  setImmediate: (callback, ...given) => addTimer(false, callback, 1, given),
  clearTimeout: clearTimer,
  clearInterval: clearTimer,
  clearImmediate: clearTimer,
  performance: { now: () => elapsed },
  Date: new Proxy(NativeDate, {
    apply: () => new Date().toString(),
    construct: (target, given, newTarget) =>
      Reflect.construct(target, given.length ? given.map(readably) : [startTime + elapsed], newTarget),
  }),
});
patch(NativeDate.prototype, { constructor: Date });
