// A script waits after each of its statements, so that `sandbox/script.py` can note the value.

const MOST_ROWS = 100;
const ROWS_OF_A_SAMPLE = 4;
const LONGEST_UNSAMPLED = 600;
let step = null;

Object.defineProperty(globalThis, "$shown", {
  async value(pending) {
    const value = await pending;
    await new NativePromise((resume) => (step = { resume, describe: () => describeValue(value) }));
  },
});

// APIs give amounts as text. Beside a number, JavaScript would join that to it, or find it no greater.
const AMOUNT = /^[$€£]?(-?(?:0|[1-9]\d{0,2}(?:,\d{3})+|[1-9]\d{0,14})(?:\.\d+)?) ?%?$/;

const OPERATIONS = {
  "+": (a, b) => a + b,
  "<": (a, b) => a < b,
  "<=": (a, b) => a <= b,
  ">": (a, b) => a > b,
  ">=": (a, b) => a >= b,
};

function amountIn(value, mayBeText) {
  if (typeof value === "number") return value;
  const found = mayBeText && typeof value === "string" && AMOUNT.exec(value);
  return found ? Number(found[1].replaceAll(",", "")) : null;
}

// Two texts of plain digits may be the halves of one code, and two currencies do not add up.
function areAlike(sign, texts) {
  const [one, other] = texts.map((text) => text.replace(/[-\d,. ]/g, ""));
  return one === other && (sign !== "+" || one !== "" || texts.some((text) => text.includes(".")));
}

Object.defineProperty(globalThis, "$onAmounts", {
  value(sign, areFields, ...operands) {
    const row = operands.find((one) => Object.prototype.toString.call(one) === "[object Object]");
    const hasNumber = operands.some((one) => typeof one === "number");
    if (row && hasNumber) {
      throw new TypeError(`${sign} with a number and a whole object. Take a field of: ${inBrief(row)}`);
    }
    const amounts = operands.map((one, at) => amountIn(one, areFields[at] || sign !== "+"));
    const areAmounts = !amounts.includes(null) && (hasNumber || areAlike(sign, operands));
    return OPERATIONS[sign](...(areAmounts ? amounts : operands));
  },
});

function proceed(maxOutput) {
  outputLeft = maxOutput;
  step.resume();
  step = null;
}

// The whole of a value, and a sample from which to learn its shape.
function describeValue(value) {
  if (value === undefined || typeof value === "function") return [];
  if (typeof value === "string") return Array(2).fill(nativeStringify(value));
  const whole = resultAsText(abridged(value, MOST_ROWS));
  return [whole, whole.length > LONGEST_UNSAMPLED ? resultAsText(abridged(value, ROWS_OF_A_SAMPLE)) : whole];
}

function abridged(value, rows, depth = 0) {
  if (!isObject(value) || depth > 2 || value instanceof NativePromise) return value;
  const inner = (one) => abridged(one, rows, depth + 1);
  if (nativeIsArray(value)) {
    if (value.length <= rows + 1) return value.map(inner);
    return [...value.slice(0, rows).map(inner), `… ${value.length - rows} more`];
  }
  const isPlain = Object.prototype.toString.call(value) === "[object Object]";
  return isPlain ? Object.fromEntries(Object.entries(value).map(([key, one]) => [key, inner(one)])) : value;
}

// `next` has the arguments for the page after this one. The rows of all pages become one list.
function withLaterPages(page, path, next) {
  if (!next) return page;
  const [name, rows] = Object.entries(page).find(([, value]) => nativeIsArray(value) && value.length);
  return callTool(path, [parseExactly(next)]).then((rest) => {
    if (!isObject(rest) || nativeIsArray(rest) || (Object.hasOwn(rest, "error") && rest.error)) {
      throw new Error(`a later page could not be read: ${inBrief(rest)}`);
    }
    // Any other number may be about one page alone, such as a count or a subtotal.
    for (const [key, value] of Object.entries(rest)) {
      if (typeof value === "number" && !/^total|page/i.test(key)) delete rest[key];
    }
    rest[name] = rows.concat((Object.hasOwn(rest, name) && rest[name]) || []);
    return rest;
  });
}
