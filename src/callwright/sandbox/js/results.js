// Makes a program's value of each kind of reading that `schema/results.py` gives, with the guards
// that keep a wrong guess at its shape from being silent.

const RESULT_KINDS = {
  value: joinable,
  exact: (json) => joinable(parseExactly(json)),
  text(text) {
    resultTexts.add(markOf(text));
    return text;
  },
  row(row) {
    if (!hasStrictFields && !Object.hasOwn(row, "length")) Object.defineProperty(row, "length", NO_LIST);
    return joinable(row);
  },
  complaint,
};

function resultOf([kind, content, wasWrapped], tool, shape) {
  const value = RESULT_KINDS[kind](content);
  if (hasStrictFields && kind !== "complaint") guardFields(value, tool, shape);
  return wasWrapped ? answeringToResult(value) : value;
}

// A model that takes a result for text joins it to a string, and must not get "[object Object]".
function joinable(value) {
  if (nativeIsArray(value) ? value.some(isObject) : isObject(value)) {
    Object.defineProperty(value, Symbol.toPrimitive, AS_JSON);
  }
  return value;
}

const AS_JSON = {
  value() {
    return nativeStringify(this);
  },
};

const NO_LIST = {
  configurable: true,
  get() {
    throw new TypeError("this result is one object, not a list. If it may be either, use [result].flat().");
  },
  set(value) {
    Object.defineProperty(this, "length", { value, writable: true, enumerable: true });
  },
};

// Whether a program reads a field that is not there. The engine itself asks for two.
const isMissing = (holder, key) => typeof key === "string" && !(key in holder) && key !== "then" && key !== "toJSON";

// Like a rejection, `{error}` must be noticed: before it decides a condition, and before the end.
const unreadComplaints = new Set();
const testedComplaints = [];

function complaint(fields) {
  const noting = (action) => (target, key) => {
    if (key === "error") unreadComplaints.delete(watched);
    return action(target, key);
  };
  const watched = new Proxy(joinable(fields), {
    has: noting(Reflect.has),
    getOwnPropertyDescriptor: noting(Reflect.getOwnPropertyDescriptor),
    get: noting((target, key) => {
      if (!isMissing(target, key)) return target[key];
      throw new TypeError(`the result has no '${key}', only an error: ${nativeStringify(target.error)}`);
    }),
  });
  unreadComplaints.add(watched);
  return watched;
}

function failIfUnread(complaints) {
  const unread = complaints.find((one) => unreadComplaints.has(one));
  if (unread) fail(new Error(`a tool returned an error that the program ignored: ${unread}`));
}

// A primitive has no identity, and to keep whole texts would keep every page in memory.
const markOf = (value) => (typeof value === "string" ? `${value.length} ${value.slice(0, 60)}` : value);
const resultTexts = new Set();
const unwrappedPrimitives = new Set();

// A model that knows MCP's wrapper reads `.result`, although it was told the plain type.
function answeringToResult(value) {
  if (!isObject(value)) unwrappedPrimitives.add(markOf(value));
  else if (!("result" in value)) Object.defineProperty(value, "result", { value, writable: true, configurable: true });
  return value;
}

function refuseIfText(value, wanted) {
  if (typeof value === "string" && resultTexts.has(markOf(value))) {
    throw new TypeError(`the result is text, so it has no ${wanted}: ${nativeStringify(value.slice(0, 300))}`);
  }
}

// Reached by every field that a primitive lacks.
for (const kind of [String, Number, Boolean, BigInt]) {
  const valueOf = kind.prototype.valueOf;
  const get = (plain, key, receiver) => {
    const isLacking = key === Symbol.iterator || (isMissing(plain, key) && !isIndex(key));
    if (!isLacking || receiver === kind.prototype) return Reflect.get(plain, key, receiver);
    const value = valueOf.call(receiver); // Destructuring boxes it.
    if (key === "result" && unwrappedPrimitives.has(markOf(value))) return value;
    if (hasStrictFields) refuseIfPrimitiveLacks(value, plain, key);
    else if (typeof value === "string") refuseIfText(value, `'${key}'`);
  };
  Object.setPrototypeOf(kind.prototype, new Proxy({}, { get }));
}

for (const name of ["keys", "values", "entries"]) {
  const native = Object[name];
  patch(Object, {
    [name](value) {
      if (typeof value === "string") refuseIfText(value, name);
      return native(value);
    },
  });
}
