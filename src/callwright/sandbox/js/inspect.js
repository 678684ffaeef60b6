// `console.log` in Node's notation, but on one line and never abridged: a model needs all of it.

function formatLog(values) {
  if (typeof values[0] === "string" && values.length > 1) {
    const rest = values.slice(1);
    const filled = values[0].replace(/%[sdifjoOc%]/g, (mark) => {
      if (mark === "%%") return "%";
      return rest.length ? PLACEHOLDERS[mark[1]](rest.shift()) : mark;
    });
    values = [filled, ...rest];
  }
  return values.map(plainly).join(" ");
}

const plainly = (value) => (typeof value === "string" ? value : inspect(value));

const PLACEHOLDERS = {
  s: plainly,
  d: (value) => inspect(typeof value === "bigint" ? value : Number(value)),
  i: (value) => inspect(typeof value === "bigint" ? value : parseInt(value)),
  f: (value) => inspect(parseFloat(value)),
  j: (value) => nativeStringify(value),
  o: (value) => inspect(value),
  O: (value) => inspect(value),
  c: () => "",
};

function inspect(value, parents = []) {
  if (typeof value === "string") return quote(value);
  if (typeof value === "function") {
    return value.name ? `[Function: ${value.name}]` : "[Function (anonymous)]";
  }
  // An id from a result must read as its digits, so only a small BigInt gets Node's `n`.
  if (typeof value === "bigint") return Number.isSafeInteger(Number(value)) ? `${value}n` : `${value}`;
  if (!isObject(value)) return Object.is(value, -0) ? "-0" : String(value);
  if (value instanceof NativePromise) throwMissingAwait();
  if (value instanceof NativeDate) return value.toJSON() ?? "Invalid Date";
  if (value instanceof Error || value instanceof RegExp) return String(value);
  if (parents.includes(value)) return "[Circular]";

  const inside = [...parents, value];
  const show = (inner) => inspect(inner, inside);
  const field = ([key, inner]) => `${/^[A-Za-z_]\w*$/.test(key) ? key : quote(key)}: ${show(inner)}`;
  if (Array.isArray(value)) {
    const named = Object.entries(value).filter(([key]) => String(key >>> 0) !== key);
    return enclose("[", [...Array.from(value, show), ...named.map(field)], "]");
  }
  if (value instanceof Set) return enclose(`Set(${value.size}) {`, Array.from(value, show), "}");
  if (value instanceof Map) {
    const pairs = Array.from(value, ([key, inner]) => `${show(key)} => ${show(inner)}`);
    return enclose(`Map(${value.size}) {`, pairs, "}");
  }
  if (value instanceof Iterator) return "[an iterator: spread it into an array to print it]";
  const kind = Object.getPrototypeOf(value)?.constructor?.name ?? "[Object: null prototype]";
  if (ArrayBuffer.isView(value)) return enclose(`${kind}(${value.length}) [`, Array.from(value, show), "]");
  return enclose(kind === "Object" ? "{" : `${kind} {`, Object.entries(value).map(field), "}");
}

function enclose(opening, entries, closing) {
  return entries.length ? `${opening} ${entries.join(", ")} ${closing}` : opening + closing;
}

function quote(text) {
  const mark = ["'", '"', "`"].find((one) => !text.includes(one)) ?? "'";
  const escaped = nativeStringify(text).slice(1, -1).replaceAll('\\"', '"');
  return mark + escaped.replaceAll(mark, `\\${mark}`) + mark;
}
