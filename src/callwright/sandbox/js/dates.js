// Date formatting for US English, in UTC. Any other request throws.

const MONTHS = "January February March April May June July August September October November December".split(" ");
const WEEKDAYS = "Sunday Monday Tuesday Wednesday Thursday Friday Saturday".split(" ");
const DATE_ADVICE = "Use toISOString or the getUTC methods instead.";
const isNumeric = oneOf("numeric", "2-digit");

const DATE_STYLES = {
  full: { weekday: "long", year: "numeric", month: "long", day: "numeric" },
  long: { year: "numeric", month: "long", day: "numeric" },
  medium: { year: "numeric", month: "short", day: "numeric" },
  short: { year: "2-digit", month: "numeric", day: "numeric" },
};
const TIME_STYLES = {
  medium: { hour: "numeric", minute: "2-digit", second: "2-digit" },
  short: { hour: "numeric", minute: "2-digit" },
};
const USUAL_DATE = { year: "numeric", month: "numeric", day: "numeric" };

const DATE_OPTIONS = {
  timeZone: oneOf("UTC", "Etc/UTC", "GMT"),
  dateStyle: oneOf(...Object.keys(DATE_STYLES)),
  timeStyle: oneOf(...Object.keys(TIME_STYLES)),
  weekday: oneOf("long", "short"),
  year: isNumeric,
  month: oneOf("numeric", "2-digit", "long", "short"),
  day: isNumeric,
  hour: isNumeric,
  minute: isNumeric,
  second: isNumeric,
  hour12: oneOf(true, false),
};

const twoDigits = (number) => String(number % 100).padStart(2, "0");
const inStyle = (number, style) => (style === "2-digit" ? twoDigits(number) : String(number));
const inWidth = (name, width) => (width === "short" ? name.slice(0, 3) : name);

// `purpose` is "date", "time", "both" or "any": what is shown when the options do not say.
function dateFormatter(locales, given, purpose) {
  const set = supportedOptions(locales, given, DATE_OPTIONS, DATE_ADVICE);
  const options = { ...set, ...DATE_STYLES[set.dateStyle], ...TIME_STYLES[set.timeStyle] };
  const hasDate = options.weekday || options.year || options.month || options.day;
  const hasTime = options.hour || options.minute || options.second;
  const isOpen = { date: !hasDate, time: !hasTime }[purpose] ?? !(hasDate || hasTime);
  if (isOpen && purpose !== "time") Object.assign(options, USUAL_DATE);
  if (isOpen && (purpose === "time" || purpose === "both")) Object.assign(options, TIME_STYLES.medium);

  const { weekday, year, month, day, hour, minute, second } = options;
  const showsTime = hour || minute || second;
  const hasGap = (!month && day && (year || weekday)) || (weekday && (year || month) && !day);
  const isOddTime = showsTime && (!hour || (second && !minute) || ((weekday || year || month || day) && !(month && day)));
  if (hasGap || isOddTime) throw new RangeError(`this set of fields is not available. ${DATE_ADVICE}`);
  const between = month === "long" ? " at " : ", ";
  return (date) => [dayText(date, options), showsTime && timeText(date, options)].filter(Boolean).join(between);
}

function dayText(date, { weekday, year, month, day }) {
  const yearText = year && inStyle(date.getUTCFullYear(), year);
  const dayOfMonth = day && inStyle(date.getUTCDate(), day);
  const name = weekday && inWidth(WEEKDAYS[date.getUTCDay()], weekday);
  let text;
  if (month === "long" || month === "short") {
    const monthAndDay = [inWidth(MONTHS[date.getUTCMonth()], month), dayOfMonth].filter(Boolean).join(" ");
    text = [monthAndDay, yearText].filter(Boolean).join(day ? ", " : " ");
  } else {
    text = [month && inStyle(date.getUTCMonth() + 1, month), dayOfMonth, yearText].filter(Boolean).join("/");
  }
  return [name, text].filter(Boolean).join(", ");
}

function timeText(date, { hour, minute, second, hour12 = true }) {
  const hours = date.getUTCHours();
  const clock = [
    hour12 ? inStyle(hours % 12 || 12, hour) : twoDigits(hours),
    minute && twoDigits(date.getUTCMinutes()),
    second && twoDigits(date.getUTCSeconds()),
  ];
  return clock.filter(Boolean).join(":") + (hour12 ? (hours < 12 ? " AM" : " PM") : "");
}

const PURPOSES = { toLocaleString: "both", toLocaleDateString: "date", toLocaleTimeString: "time" };

for (const [name, purpose] of Object.entries(PURPOSES)) {
  patch(NativeDate.prototype, {
    [name](locales, options) {
      return isNaN(this) ? "Invalid Date" : dateFormatter(locales, options, purpose)(this);
    },
  });
}

for (const name of ["toString", "toTimeString"]) {
  const native = NativeDate.prototype[name];
  patch(NativeDate.prototype, {
    [name]() {
      return native.call(this) + (isNaN(this) ? "" : " (Coordinated Universal Time)");
    },
  });
}

Intl.DateTimeFormat = function (locales, options) {
  const format = dateFormatter(locales, options, "any");
  return {
    format(moment = Date.now()) {
      const date = new NativeDate(Number(moment));
      if (isNaN(date)) throw new RangeError("Invalid time value");
      return format(date);
    },
    resolvedOptions: () => ({ locale: "en-US", timeZone: "UTC" }),
  };
};
