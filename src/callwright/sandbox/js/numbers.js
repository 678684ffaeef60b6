// Number formatting for US English. QuickJS has no locale data, so any other request throws.

const ENGLISH = ["en", "en-us"];
const CURRENCY_SIGNS = {
  USD: "$", EUR: "€", GBP: "£", JPY: "¥", INR: "₹", KRW: "₩", ILS: "₪",
  CAD: "CA$", AUD: "A$", NZD: "NZ$", HKD: "HK$", MXN: "MX$", BRL: "R$", CNY: "CN¥",
  CHF: "CHF\u00a0", SEK: "SEK\u00a0", NOK: "NOK\u00a0", DKK: "DKK\u00a0", PLN: "PLN\u00a0",
};
const WHOLE_CURRENCIES = ["JPY", "KRW"];
const isDigitCount = (count) => Number.isInteger(count) && count >= 0 && count <= 20;
const oneOf = (...choices) => (value) => choices.includes(value);

const NUMBER_OPTIONS = {
  style: oneOf("decimal", "currency", "percent"),
  currency: (code) => Object.hasOwn(CURRENCY_SIGNS, String(code).toUpperCase()),
  currencyDisplay: oneOf("symbol"),
  notation: oneOf("standard"),
  useGrouping: oneOf(true, false),
  minimumIntegerDigits: isDigitCount,
  minimumFractionDigits: isDigitCount,
  maximumFractionDigits: isDigitCount,
};

// Returns the options that are set, if the locale and each of them is one that we get right.
function supportedOptions(locales, options, known, advice) {
  const [locale = "en"] = [locales ?? []].flat();
  if (!ENGLISH.includes(locale.toLowerCase()) && locale !== "default") {
    throw new RangeError(`the locale '${locale}' is not available, only 'en-US'. ${advice}`);
  }
  const given = Object.entries(options ?? {}).filter(([, value]) => value !== undefined);
  for (const [name, value] of given) {
    if (!known[name]?.(value)) {
      throw new RangeError(`the option ${name}: ${inspect(value)} is not available. ${advice}`);
    }
  }
  return Object.fromEntries(given);
}

function numberFormatter(locales, given) {
  const options = supportedOptions(locales, given, NUMBER_OPTIONS, "Use toFixed instead.");
  const { style = "decimal", useGrouping = true, minimumIntegerDigits = 1 } = options;
  const currency = options.currency?.toUpperCase();
  if (style === "currency" && !currency) {
    throw new TypeError("Currency code is required with currency style.");
  }
  const cents = WHOLE_CURRENCIES.includes(currency) ? 0 : 2;
  const [usualLeast, usualMost] = { decimal: [0, 3], percent: [0, 0], currency: [cents, cents] }[style];
  const least = options.minimumFractionDigits ?? Math.min(usualLeast, options.maximumFractionDigits ?? 20);
  const most = options.maximumFractionDigits ?? Math.max(usualMost, least);
  if (least > most) throw new RangeError("maximumFractionDigits value is out of range.");

  function digitsOf(size) {
    if (typeof size === "number" && !Number.isFinite(size)) return size ? "∞" : "NaN";
    const digits = scaled(size, most + (style === "percent" ? 2 : 0));
    const padded = digits.padStart(most + minimumIntegerDigits, "0");
    const whole = padded.slice(0, padded.length - most);
    const fraction = padded.slice(whole.length).replace(/0+$/, "").padEnd(least, "0");
    return (useGrouping ? whole.replace(/\B(?=(\d{3})+$)/g, ",") : whole) + (fraction && `.${fraction}`);
  }

  return (input) => {
    const value = typeof input === "bigint" ? input : Number(input);
    const isNegative = value < 0 || Object.is(value, -0);
    const prefix = (isNegative ? "-" : "") + (style === "currency" ? CURRENCY_SIGNS[currency] : "");
    return prefix + digitsOf(isNegative ? -value : value) + (style === "percent" ? "%" : "");
  };
}

// The digits of size × 10^places. Like ICU, this rounds the shortest decimal form, half up.
function scaled(size, places) {
  const [mantissa, exponent = 0] = String(size).split("e");
  const [whole, fraction = ""] = mantissa.split(".");
  const shift = places + Number(exponent) - fraction.length;
  const unit = 10n ** BigInt(Math.abs(shift));
  const digits = BigInt(whole + fraction);
  return String(shift >= 0 ? digits * unit : (digits + unit / 2n) / unit);
}

for (const kind of [Number, BigInt]) {
  patch(kind.prototype, {
    toLocaleString(locales, options) {
      return numberFormatter(locales, options)(this.valueOf());
    },
  });
}

patch(Array.prototype, {
  toLocaleString(locales, options) {
    return this.map((item) => item?.toLocaleString(locales, options)).join();
  },
});

globalThis.Intl = new Proxy({}, {
  get(available, name) {
    if (name in available || typeof name === "symbol") return available[name];
    throw new TypeError(`Intl.${name} is not available. Build the text by hand.`);
  },
});

// Plain functions, because these may be called with or without `new`.
Intl.NumberFormat = function (locales, options) {
  return { format: numberFormatter(locales, options) };
};
