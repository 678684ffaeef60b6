// `localeCompare` as Unicode orders ASCII and accented Latin letters. Other text throws.
// Letters decide first, then accents, then case.

const COLLATION_ORDER = "\t\n\r _-,;:!?.'\"()[]{}@*/\\&#%`^+<=>|~$0123456789abcdefghijklmnopqrstuvwxyz";
const ACCENT_ORDER = "\u0301\u0300\u0306\u0302\u030c\u030a\u0308\u030b\u0303\u0307\u0327\u0328\u0304";
const COLLATION_ADVICE = "Compare with < and > instead.";
const MAX_SORT_KEYS = 20000;
const LEVELS = { base: ["letters"], accent: ["letters", "accents"], case: ["letters", "cases"] };
const ALL_LEVELS = ["letters", "accents", "cases"];
const COLLATOR_OPTIONS = {
  numeric: oneOf(true, false),
  sensitivity: oneOf("base", "accent", "case", "variant"),
  usage: oneOf("sort"),
};

// Each level as a string whose plain order is the right one.
function sortKey(text, numeric) {
  const key = { letters: "", accents: "", cases: "" };
  const decomposed = text.normalize("NFD");
  for (const unit of numeric ? (decomposed.match(/\d+|./gs) ?? []) : decomposed) {
    const accent = ACCENT_ORDER.indexOf(unit);
    if (accent >= 0) {
      key.accents += String.fromCharCode(accent + 2);
      continue;
    }
    const lower = unit.toLowerCase();
    const isNumber = numeric && unit[0] >= "0" && unit[0] <= "9";
    const rank = COLLATION_ORDER.indexOf(isNumber ? "0" : lower);
    if (rank < 0) throw new RangeError(`localeCompare cannot order '${unit}'. ${COLLATION_ADVICE}`);
    const digits = isNumber ? unit.replace(/^0+/, "") : "";
    key.letters += String.fromCharCode(rank) + (isNumber ? String.fromCharCode(digits.length) + digits : "");
    key.accents += "\x01";
    key.cases += lower === unit ? "0" : "1";
  }
  return key;
}

const sortKeys = new Map(); // A sort asks for the same keys again and again.

function cachedSortKey(text, numeric) {
  const name = (numeric ? "n" : "t") + text;
  if (sortKeys.size > MAX_SORT_KEYS) sortKeys.clear();
  if (!sortKeys.has(name)) sortKeys.set(name, sortKey(text, numeric));
  return sortKeys.get(name);
}

function comparer(locales, given) {
  const { numeric, sensitivity } = supportedOptions(locales, given, COLLATOR_OPTIONS, COLLATION_ADVICE);
  return (first, second) => {
    if (first === second) return 0;
    const a = cachedSortKey(String(first), numeric);
    const b = cachedSortKey(String(second), numeric);
    for (const level of LEVELS[sensitivity] ?? ALL_LEVELS) {
      if (a[level] !== b[level]) return a[level] < b[level] ? -1 : 1;
    }
    return 0;
  };
}

const usualComparer = comparer();

patch(String.prototype, {
  localeCompare(other, locales, options) {
    return (locales || options ? comparer(locales, options) : usualComparer)(String(this), other);
  },
});

Intl.Collator = function (locales, options) {
  return { compare: comparer(locales, options) };
};
