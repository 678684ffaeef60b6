// What a program sees (`tools`, `text`, `console`), and the one function that the host calls.

const evaluate = eval;
const waitingCalls = new Map();
let newCalls = [];
let callsMade = 0;
let maxCalls = 0;
let printed = [];
let hasPrinted = false;
let outputLeft = 0;
let hasReturned = false;
let returned, lastValue;
let isMidRound = false; // More results of this round are to come, so there is nothing to report.

function print(line) {
  if (hasStrictFields && failure) return; // What a `catch` says of the fault would mislead.
  hasPrinted = true;
  if (outputLeft < 0) return;
  printed.push(line.slice(0, outputLeft + 1).toWellFormed()); // The host cuts it, and says so.
  outputLeft -= line.length + 1;
}

function callTool(path, given) {
  const name = path.join("__");
  const origin = new Error(); // Made now, so that a later failure has the line of the call.
  if (callsMade >= maxCalls) {
    origin.message = `a program may make ${maxCalls} tool calls. Ask for less, or in batches.`;
    fail(origin);
  } else if (elapsed > maxSleep) {
    fail(sleptTooLong(origin));
  }
  if (failure) throw failure.error;
  return watchWork(
    new NativePromise((resolve, reject) => {
      if (given.length > 1) throw new TypeError(`${name} takes one argument, as declared.`);
      newCalls.push([name.toWellFormed(), argumentAsJson(given[0])]);
      waitingCalls.set(callsMade++, { resolve, reject, origin, path });
      noteBusy();
    }),
  );
}

// `tools.a.call(null, x)` calls the tool `a`, and `tools.a.call(x)` the tool `call` of a namespace.
function isFunctionMethod(path, given) {
  if (path.length < 2 || !["call", "apply", "bind"].includes(path.at(-1))) return false;
  return given.length === 2 || given[0] === null || typeof given[0] === "function";
}

// Every name can be called, and the server says whether it is a tool. So a replay needs no catalog.
function toolAt(path) {
  const cannotList = () => {
    throw new TypeError("tools cannot be listed or printed. Call them by their declared names.");
  };
  return new Proxy(() => {}, {
    get(_, key) {
      if (key === Symbol.toPrimitive) cannotList();
      if (typeof key === "symbol" || key === "then" || key === "toJSON") return undefined;
      return toolAt([...path, key]);
    },
    apply(_, self, given) {
      if (isFunctionMethod(path, given)) return Reflect.apply(Function.prototype[path.at(-1)], self, given);
      // As a callback of `map`, a tool also gets an index and the list.
      return callTool(path, Array.isArray(given[2]) ? given.slice(0, 1) : given);
    },
    has: cannotList,
    ownKeys: cannotList,
  });
}

const log = (...values) => print(formatLog(values));
const ignore = () => {};

patch(globalThis, {
  tools: toolAt([]),
  text: (...values) => print(values.map(resultAsText).join(" ")),
  image() {
    throw new TypeError("a program can output only text. Use text() or return a value.");
  },
  console: {
    ...{ log, info: log, debug: log, warn: log, error: log, group: log, groupEnd: ignore },
    ...{ time: ignore, timeEnd: ignore },
    dir: (value) => print(inspect(value)),
    table: (value) => log(value),
    assert: (holds, ...values) => holds || log("Assertion failed:", ...values),
  },
});

function compile(sources) {
  let firstError;
  for (const source of sources) {
    try {
      return evaluate(source);
    } catch (error) {
      firstError ??= error;
    }
  }
  firstError.message += ". Send only JavaScript, with no prose around it.";
  throw firstError;
}

function start(setup) {
  startClock(setup);
  hasStrictFields = setup.strictFields;
  maxCalls = setup.maxCalls;
  outputLeft = setup.maxOutput;
  const keepLast = (value) => {
    if (value instanceof NativePromise) watch(value, (settled) => (lastValue = settled));
    else lastValue = value;
  };
  const program = compile(setup.sources)(watchWork, test, keepLast, asNumberIfSafe, divisor);
  const keepReturned = (value) => ([hasReturned, returned] = [true, value]);
  nativeThen.call(watchWork(program), keepReturned, fail);
}

function settle([ordinal, reading, shape, nextPage]) {
  const [kind, content] = reading;
  const { resolve, reject, origin, path } = waitingCalls.get(ordinal);
  waitingCalls.delete(ordinal);
  if (kind === "error") reject(Object.assign(origin, { message: content }));
  else resolve(withLaterPages(resultOf(reading, path.join("."), shape), path, nextPage));
}

function finish() {
  const value = returned === undefined && !hasPrinted ? lastValue : returned;
  if (!hasReturned || (unsettledWork && !hasPrinted && value === undefined)) {
    throw new Error("the program waits for a promise that nothing will ever settle.");
  }
  if (typeof value === "function") throw new TypeError("the program ends with a function. Call it.");
  if (value !== undefined) print(resultAsText(value));
  failIfUnread(unreadComplaints.keys());
}

// For the engine's own errors, which do not say what to write.
const ADVICE = [
  [
    /^ReferenceError: (.* is not defined$|Error resolving module)/,
    "A program has standard JavaScript and `tools.NAME(...)`, but no modules, files or network.",
  ],
  [
    /^TypeError: (not a function|value is not iterable)$/,
    "Check the value's shape: a result that is data arrives parsed, and any other as a string.",
  ],
  [
    /^TypeError: cannot convert BigInt to number$/,
    "An integer beyond 2^53 is a BigInt, to keep its digits. Compare with < and >, or use Number(x).",
  ],
  [/^InternalError: string too long$/, "Keep less data at a time."],
];

function describe(error) {
  if (!(error instanceof Error)) return { message: `Uncaught ${inspect(error)}`.toWellFormed() };
  const advice = ADVICE.find(([symptom]) => symptom.test(error))?.[1];
  const line = /<input>:(\d+)/.exec(error.stack)?.[1];
  return { message: (advice ? `${error}. ${advice}` : `${error}`).toWellFormed(), line: line && Number(line) };
}

function attempt(action) {
  try {
    action();
  } catch (error) {
    fail(error);
  }
}

function report() {
  checkPromises();
  failIfUnread(testedComplaints.splice(0));
  const isIdle = !failure && !waitingCalls.size;
  const running = isIdle && timers.size > 0;
  const isAtStep = isIdle && !running && Boolean(step);
  if (isIdle && !isAtStep) attempt(running ? fireNextTimer : finish);
  const news = { calls: newCalls, printed, slept: busyUntil, running, ended: isIdle && !running && !isAtStep };
  if (isAtStep) attempt(() => (news.step = step.describe()));
  if (failure) Object.assign(news, { running: false, failure: describe(failure.error) });
  newCalls = [];
  printed = [];
  return nativeStringify(news);
}

function entry(json) {
  if (json === undefined) return isMidRound ? "" : report();
  isMidRound = json.endsWith('"more":true}'); // Known even if there is no memory to parse it.
  attempt(() => {
    const command = nativeParse(json);
    if (command.halt) throw new Error(); // Its stack is that of the code that was stopped.
    if (command.start) start(command.start);
    if (command.proceed) proceed(command.proceed);
    command.deliveries?.forEach(settle);
  });
}
