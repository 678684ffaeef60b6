// `localeCompare` as Unicode orders Latin letters and common punctuation. Other text throws.
// Letters decide first, then accents, then case.

const COLLATION_ORDER =
  "\t\n\r _-–—,;:!¡?¿.·'\"«»()[]{}§@*/\\&#%•`^°©®+±×<=>|~¢$£¥€0123456789abcdefghijklmnopqrstuvwxyz";
const ACCENT_ORDER = "\u0301\u0300\u0306\u0302\u030c\u030a\u0308\u030b\u0303\u0307\u0338\u0327\u0328\u0304\u0335\u0336";
// What sorts as a marked form of other characters, though Unicode does not decompose it.
const SORTED_AS = {
  ø: "o\u0338", Ø: "O\u0338", ł: "l\u0335", Ł: "L\u0335", đ: "d\u0335", Đ: "D\u0335",
  ß: "s\u0336s", æ: "a\u0336e", Æ: "A\u0336E", œ: "o\u0336e", Œ: "O\u0336E",
  "‘": "'\u0335", "’": "'\u0336", "“": '"\u0335', "”": '"\u0336',
};
const HAS_OTHER_SORTING = new RegExp(`[${Object.keys(SORTED_AS).join("")}]`, "g");
const COLLATION_ADVICE = "Compare with < and > instead.";
const MAX_SORT_KEYS = 100000;
const COLLATOR_OPTIONS = {
  numeric: oneOf(true, false),
  sensitivity: oneOf("base", "accent", "case", "variant"),
  usage: oneOf("sort"),
};

// A string whose plain order is the right one.
function sortKey(text, { numeric, sensitivity = "variant" }) {
  const [letters, accents, cases] = [[], [], []];
  const decomposed = text.normalize("NFD").replace(HAS_OTHER_SORTING, (one) => SORTED_AS[one]);
  for (const unit of numeric ? (decomposed.match(/\d+|./gs) ?? []) : decomposed) {
    const accent = ACCENT_ORDER.indexOf(unit);
    if (accent >= 0) {
      accents.push(accent + 2);
      continue;
    }
    const lower = unit.toLowerCase();
    const isNumber = numeric && unit[0] >= "0" && unit[0] <= "9";
    const rank = COLLATION_ORDER.indexOf(isNumber ? "0" : lower);
    if (rank < 0) throw new RangeError(`localeCompare cannot order '${unit}'. ${COLLATION_ADVICE}`);
    letters.push(rank + 1);
    if (isNumber) {
      const digits = unit.replace(/^0+/, "");
      letters.push(digits.length, ...digits);
    }
    accents.push(1);
    cases.push(lower === unit ? 1 : 2);
  }
  const levels = { base: [], accent: [accents], case: [cases], variant: [accents, cases] }[sensitivity];
  return [letters, ...levels].map((codes) => String.fromCharCode(...codes)).join("\0");
}

function newComparer(options) {
  const keys = new Map(); // A sort asks for the same keys again and again.
  function remember(text) {
    if (keys.size > MAX_SORT_KEYS) keys.clear();
    return keys.set(text, sortKey(text, options)).get(text);
  }
  return (first, second) => {
    if (first === second) return 0;
    const a = keys.get(first) ?? remember(String(first));
    const b = keys.get(second) ?? remember(String(second));
    return a < b ? -1 : a > b ? 1 : 0;
  };
}

const comparers = {};

function comparer(locales, given) {
  return (comparers[nativeStringify([locales, given])] ??= newComparer(
    supportedOptions(locales, given, COLLATOR_OPTIONS, COLLATION_ADVICE),
  ));
}

const usualComparer = comparer();

patch(String.prototype, {
  localeCompare(other, locales, options) {
    return (locales || options ? comparer(locales, options) : usualComparer)(this, other);
  },
});

for (const name of ["toLowerCase", "toUpperCase"]) {
  patch(String.prototype, {
    [name.replace("to", "toLocale")](locales) {
      supportedOptions(locales, {}, {}, `Use ${name} instead.`);
      return this[name]();
    },
  });
}

Intl.Collator = function (locales, options) {
  return { compare: comparer(locales, options) };
};
