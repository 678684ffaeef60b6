// Notices what would otherwise be silent: a rejection that nobody handles, and a promise that is
// used as if it were its value.

const NativePromise = Promise;
const nativeThen = Promise.prototype.then;
const observed = new WeakSet();
let isWatching = false;
let rejections = [];
let testedPromises = [];
let unsettledWork = 0;
let failure = null;

function fail(error) {
  failure ??= { error };
}

function missingAwait() {
  const error = new TypeError(
    "a Promise was used as if it were its value. Put `await` before every tool call and async " +
      "function call, and use `await Promise.all(list)` for a list of them.",
  );
  fail(error); // Even if the program catches it, whatever it computes from here is wrong.
  return error;
}

function throwMissingAwait() {
  throw missingAwait();
}

// Both `await` and `then` read a promise's `constructor`, and nothing else does.
Object.defineProperty(Promise.prototype, "constructor", {
  get() {
    if (!isWatching) observed.add(this);
    return NativePromise;
  },
});

function watch(promise, onSettled) {
  isWatching = true;
  nativeThen.call(promise, onSettled, (error) => {
    rejections.push({ promise, error });
    onSettled?.();
  });
  isWatching = false;
  return promise;
}

// For the promise of a tool call or an async function: the program is busy until it settles.
function watchWork(promise) {
  unsettledWork += 1;
  Object.defineProperty(promise, "(a Promise: await it)", SPREAD_TRAP);
  return watch(promise, workSettled);
}

const SPREAD_TRAP = { enumerable: true, get: throwMissingAwait };

function workSettled() {
  unsettledWork -= 1;
  noteBusy();
}

// A promise in a condition is always true. That is a mistake unless it is also awaited, as in
// `if (!cache[key]) cache[key] = load(key); return cache[key]`.
function test(value) {
  if (unreadComplaints.size && unreadComplaints.has(value)) testedComplaints.push(value);
  if (value instanceof NativePromise && !observed.has(value)) {
    testedPromises.push({ promise: value, stack: new Error().stack });
  }
  return value;
}

// Called whenever the program has nothing left to run, which is when Node checks too.
function checkPromises() {
  const unhandled = rejections.find(({ promise }) => !observed.has(promise));
  if (unhandled) fail(unhandled.error);
  const untested = testedPromises.find(({ promise }) => !observed.has(promise));
  if (untested) missingAwait().stack = untested.stack;
  rejections = [];
  testedPromises = [];
}

function patch(owner, methods) {
  for (const [name, value] of Object.entries(methods)) {
    Object.defineProperty(owner, name, { value, writable: true, configurable: true });
  }
}

patch(Promise.prototype, {
  then(onFulfilled, onRejected) {
    return watch(nativeThen.call(this, onFulfilled, onRejected));
  },
});

for (const name of ["resolve", "reject", "all", "allSettled", "any", "race", "try", "withResolvers"]) {
  const native = Promise[name];
  patch(Promise, {
    [name](...given) {
      const made = native.apply(this === Promise ? NativePromise : this, given);
      if (name !== "resolve") watch(name === "withResolvers" ? made.promise : made);
      return made;
    },
  });
}

globalThis.Promise = new Proxy(NativePromise, {
  construct: (target, given, newTarget) => watch(Reflect.construct(target, given, newTarget)),
});

patch(globalThis, { queueMicrotask: (job) => void NativePromise.resolve().then(() => void job()) });

const nativeIsArray = Array.isArray;
patch(Array, { isArray: (value) => nativeIsArray(test(value)) });

const VALUE_SYMBOLS = [Symbol.toPrimitive, Symbol.iterator, Symbol.asyncIterator];

// Reached by every property that a promise lacks, such as `.length` or `.toJSON`.
Object.setPrototypeOf(
  NativePromise.prototype,
  new Proxy({}, {
    get(plain, key, receiver) {
      const wantsValue = typeof key === "string" ? !(key in plain) : VALUE_SYMBOLS.includes(key);
      return wantsValue ? throwMissingAwait() : Reflect.get(plain, key, receiver);
    },
  }),
);

for (const name of ["filter", "find", "findIndex", "findLast", "findLastIndex", "some", "every"]) {
  const native = Array.prototype[name];
  patch(Array.prototype, {
    [name](predicate, self) {
      return native.call(this, (item, index, list) => {
        const verdict = self ? predicate.call(self, item, index, list) : predicate(item, index, list);
        return verdict instanceof NativePromise && verdict !== item ? throwMissingAwait() : verdict;
      });
    },
  });
}
