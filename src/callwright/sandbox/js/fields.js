// Strict fields: to read a field that a result does not have ends the program, and shows the result.
// The guard is the prototype of a result's objects, so a field that is there costs nothing.

const MAX_GUARDED = 5000; // Objects of one result. A guard takes memory, and a wrong name shows early.
const MAX_SHOWN = 400;
const ENTRIES = Symbol("the entries of a list or a dictionary");
const resultPlaces = new Map(); // By tool.
const sortedRows = new WeakMap(); // By dictionary.
let hasStrictFields = false;
let guardsLeft = 0;

// One position in all results of a tool, such as each of `rows`, with the names that it may have.
class Place {
  #children = new Map();

  constructor(label, shape = {}, isRoot = false) {
    Object.assign(this, { label, shape, isRoot, names: new Set(Object.keys(shape.fields ?? {})) });
  }

  child(key) {
    let child = this.#children.get(key);
    if (!child) {
      const { fields = {}, entries, takesAnyName } = this.shape;
      const shape = Object.hasOwn(fields, key) ? fields[key] : (entries ?? { takesAnyName });
      this.#children.set(key, (child = new Place(this.label, shape)));
    }
    return child;
  }

  take(value) {
    const isList = nativeIsArray(value);
    if (guardsLeft-- > 0) Object.setPrototypeOf(value, this.#guard(isList));
    if (isList) {
      const entries = this.child(ENTRIES);
      for (const entry of value) if (isObject(entry)) entries.take(entry);
      return;
    }
    const keys = nativeKeys(value);
    const isDictionary = !this.shape.fields && keys.length > 1 && holdsOnlyRows(value, keys);
    for (const key of keys) {
      this.names.add(key);
      if (isObject(value[key])) this.child(isDictionary ? ENTRIES : key).take(value[key]);
    }
  }

  #guard(isList) {
    const kind = isList ? "a list" : "an object";
    const subject = this.isRoot ? this.label : `${kind} in ${this.label}`;
    return (this[kind] ??= new Proxy(isList ? Object.create(Array.prototype) : {}, {
      get: (plain, key, value) => {
        const list = !isList && !(key in plain) && (key in Array.prototype || isIndex(key)) && listMeantBy(value, key);
        if (list) return typeof list[key] === "function" ? list[key].bind(list) : list[key];
        const only = key in plain ? null : onlyEntryOf(value);
        if (isObject(only) && !nativeIsArray(only) && Object.hasOwn(only, key)) return only[key];
        const mayLack = isList ? isIndex(key) : this.names.has(key) || this.#isEntry(key);
        if (!mayLack) refuseIfMissing(subject, value, plain, key);
        return Reflect.get(plain, key, value);
      },
      set: (plain, key, field, value) => {
        this.names.add(key); // As when a program marks some of the rows.
        return Reflect.set(plain, key, field, value);
      },
    }));
  }

  #isEntry(key) {
    return this.shape.takesAnyName && !(key in Array.prototype);
  }
}

const nativeKeys = Object.keys;
const isIndex = (key) => typeof key === "string" && !isNaN(key);

// `{rows: […]}` can only stand for its list, and a dictionary of rows for those rows.
function listMeantBy(value, wanted) {
  const keys = nativeKeys(value);
  if (keys.length === 1) return nativeIsArray(value[keys[0]]) && value[keys[0]];
  if (isIndex(wanted) && keys.some(isIndex)) return false; // It is an id that is not there.
  if (!keys.length || !holdsOnlyRows(value, keys) || !isUniform(value)) return false;
  const rows = sortedRows.get(value) ?? keys.map((key) => keyedRow(key, value[key]));
  if (wanted === "sort" || wanted === "reverse") sortedRows.set(value, rows);
  return rows;
}

// A search's only match, or what an envelope such as `{data: {…}}` holds.
function onlyEntryOf(value) {
  if (nativeIsArray(value)) return value.length === 1 && value[0];
  const keys = nativeKeys(value);
  return keys.length === 1 && ENVELOPES.test(keys[0]) && value[keys[0]];
}

const ENVELOPES = /^(data|result|response|payload|body|item|record)$/i;
const isUniform = (rows) => new Set(Object.values(rows).map((row) => nativeKeys(row).join())).size === 1;

// A model calls the key `id` or `name`. Under any other name, it is shown how to get it.
function keyedRow(key, row) {
  const refusing = new Proxy({}, {
    get(plain, field, keyed) {
      if (field === "name" || field === "key") return key;
      refuseIfMissing("a row", keyed, plain, field);
      return Reflect.get(plain, field, keyed);
    },
  });
  return Object.setPrototypeOf({ id: key, ...row }, refusing);
}

// `const {a, b} = await Promise.all(…)` means the one result that has each field.
const RESULTS_TOGETHER = new Proxy(Object.create(Array.prototype), {
  get(plain, key, results) {
    if (key in plain || isIndex(key)) return Reflect.get(plain, key, results);
    const holders = results.filter((one) => isObject(one) && Object.hasOwn(one, key));
    if (holders.length === 1) return holders[0][key];
    refuseIfMissing("the list from Promise.all", results, plain, key);
  },
});

const nativeAll = Promise.all;
patch(Promise, {
  all(promises) {
    const all = nativeAll.call(this, promises);
    return hasStrictFields ? all.then((results) => Object.setPrototypeOf(results, RESULTS_TOGETHER)) : all;
  },
});

function holdsOnlyRows(value, keys) {
  for (const key of keys) if (!isObject(value[key]) || nativeIsArray(value[key])) return false;
  return true;
}

const primitiveLabels = new Map(); // By the marks of results that are no objects.

function guardFields(value, tool, shape) {
  const label = `the result of tools.${tool}`;
  if (!isObject(value)) return void primitiveLabels.set(markOf(value), label);
  if (!resultPlaces.has(tool)) resultPlaces.set(tool, new Place(label, nativeParse(shape || "{}"), true));
  guardsLeft = MAX_GUARDED;
  resultPlaces.get(tool).take(value);
}

function refuseIfPrimitiveLacks(value, plain, key) {
  refuseIfMissing(primitiveLabels.get(markOf(value)) ?? `a ${typeof value}`, value, plain, key);
}

function refuseIfMissing(subject, value, plain, key) {
  const isIterated = key === Symbol.iterator && !(key in plain);
  if (!isIterated && (!isMissing(plain, key) || key === "error")) return;
  const lack = isIterated ? "is not a list" : `has no field '${key}'`;
  const error = new TypeError(`${subject} ${lack}. It is: ${inBrief(value)}`);
  fail(error); // A `catch` would go on to a wrong answer.
  throw error;
}

// The names of the fields matter more than what is in them.
function inBrief(value) {
  let text;
  for (const [entries, characters] of [[2, 80], [1, 30], [1, 8]]) {
    text = nativeStringify(value, (key, inner) => {
      if (nativeIsArray(inner)) return inner.slice(0, entries);
      return typeof inner === "string" && key && inner.length > characters ? `${inner.slice(0, characters)}…` : inner;
    });
    if (text.length <= MAX_SHOWN) return text;
  }
  return `${text.slice(0, MAX_SHOWN)}…`;
}
