// Values on their way in and out, as JSON, with nothing lost silently.

const nativeParse = JSON.parse;
const nativeStringify = JSON.stringify;
const rawJSON = JSON.rawJSON;

// An integer that a number cannot hold becomes a BigInt, and is written back with the same digits.
// A round one is an amount rather than an id, and keeps its digits as a number.
const LONG_ID = /^-?(?!\d{1,15}0{6}$)\d+$/;

const NAN = "-1e9999"; // As in `schema/python_repr.py`.

function parseExactly(text) {
  return nativeParse(text, (key, value, { source }) => {
    if (typeof value !== "number" || Number.isSafeInteger(value)) return value;
    return source === NAN ? NaN : LONG_ID.test(source) ? BigInt(source) : value;
  });
}

// These two guard the arithmetic of a program that never asked for a BigInt.
function asNumberIfSafe(value) {
  return typeof value === "bigint" && Number.isSafeInteger(Number(value)) ? Number(value) : value;
}

function divisor(value) {
  if (typeof value !== "bigint") return value;
  throw new TypeError("an integer beyond 2^53 is a BigInt, whose division drops the fraction. Use Number(x) on both.");
}

const isObject = (value) => typeof value === "object" && value !== null;

patch(BigInt.prototype, {
  toJSON() {
    return rawJSON(String(this));
  },
});

patch(JSON, {
  // A result arrives parsed, and models parse it all the same.
  parse(text, reviver) {
    if (!isObject(text) || text instanceof NativePromise) {
      return reviver || !/\d{16}/.test(text) ? nativeParse(text, reviver) : parseExactly(text);
    }
    return reviver ? nativeParse(nativeStringify(text), reviver) : text;
  },
});

function argumentAsJson(argument) {
  return nativeStringify(argument === undefined ? {} : argument, (key, value) => {
    const place = key ? `the argument '${key}'` : "the argument";
    if (typeof value === "number" && !Number.isFinite(value)) {
      throw new TypeError(`${place} is ${value}. Check the fields that it was computed from.`);
    }
    if (value instanceof Map || value instanceof Set || typeof value === "function") {
      throw new TypeError(`${place} is not JSON. Pass plain objects and arrays.`);
    }
    return typeof value === "string" ? value.toWellFormed() : value;
  });
}

function resultAsText(result) {
  if (!isObject(result) || result instanceof Error) return String(result);
  return nativeStringify(result, (key, value) => {
    if (value instanceof Set || value instanceof Iterator) return [...value];
    if (value instanceof Map) {
      const fields = value.keys().some(isObject) ? {} : Object.fromEntries(value);
      return Object.keys(fields).length === value.size ? fields : [...value];
    }
    const hasNoJson = typeof value === "number" && !Number.isFinite(value);
    return hasNoJson || value instanceof Error || value instanceof RegExp ? String(value) : value;
  });
}

function clone(value, copies) {
  if (typeof value === "function" || typeof value === "symbol") {
    throw new DOMException(`${String(value)} could not be cloned.`, "DataCloneError");
  }
  if (!isObject(value)) return value;
  if (value instanceof NativePromise) throwMissingAwait();
  if (copies.has(value)) return copies.get(value);
  if (value instanceof NativeDate) return new NativeDate(value.getTime());
  if (value instanceof RegExp) return new RegExp(value);
  if (value instanceof ArrayBuffer || ArrayBuffer.isView(value)) return value.slice();
  if (value instanceof Error) {
    const options = "cause" in value ? { cause: value.cause } : {};
    return new (globalThis[value.name] ?? Error)(value.message, options);
  }
  const kind = [Map, Set, Array].find((one) => value instanceof one) ?? Object;
  const copy = kind === Array ? new Array(value.length) : new kind();
  copies.set(value, copy);
  if (kind === Map) {
    value.forEach((inner, key) => copy.set(clone(key, copies), clone(inner, copies)));
  } else if (kind === Set) {
    value.forEach((inner) => copy.add(clone(inner, copies)));
  } else {
    for (const key of Object.keys(value)) {
      const field = { value: clone(value[key], copies), enumerable: true };
      Object.defineProperty(copy, key, { ...field, writable: true, configurable: true });
    }
  }
  return copy;
}

patch(globalThis, { structuredClone: (value) => clone(value, new Map()) });
