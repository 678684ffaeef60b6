// `URL` and `URLSearchParams`, after the WHATWG standard. A host that would need its tables or its
// arithmetic (one beyond ASCII, or an address in an unusual form) throws.

const DEFAULT_PORTS = { "http:": "80", "https:": "443", "ws:": "80", "wss:": "443", "ftp:": "21", "file:": "" };
const ESCAPED_IN = {
  opaquePath: /[^ -~]+/g,
  hash: /[^!-~]+|["<>`]/g,
  search: /[^!-~]+|["#<>]/g,
  specialSearch: /[^!-~]+|["#<>']/g,
  path: /[^!-~]+|["#<>?`{}]/g,
  user: /[^!-~]+|["#<>?`{}/:;=@[\\\]^|]/g,
  form: /[^\w*. -]+/g,
};

const percentOf = (byte) => `%${byte.charCodeAt(0).toString(16).toUpperCase().padStart(2, "0")}`;
const escapedFor = (part, text) => text.replace(ESCAPED_IN[part], (found) => utf8Of(found).replace(/./gs, percentOf));
const unescaped = (text) => fromUtf8(utf8Of(text).replace(/%[\da-f]{2}/gi, (found) => unescape(found)));

function pairsOf(query) {
  const fields = query.replace(/^\?/, "").replaceAll("+", " ").split("&").filter(Boolean);
  return fields.map((field) => /^([^=]*)=?(.*)$/s.exec(field).slice(1).map(unescaped));
}

let linkParams; // Ties the parameters to their URL. Returns the function that gives them a new query.

class URLSearchParams {
  #pairs;
  #onChange;

  static {
    linkParams = (params, onChange) => {
      params.#onChange = onChange;
      return (query) => (params.#pairs = pairsOf(query));
    };
  }

  constructor(given = "") {
    const pairs = isObject(given) ? [...(Symbol.iterator in given ? given : Object.entries(given))] : pairsOf(`${given ?? ""}`);
    this.#pairs = pairs.map((pair) => Array.from(pair, String));
    if (this.#pairs.some((pair) => pair.length !== 2)) throw new TypeError("each pair must be a name and a value.");
  }

  #become(pairs) {
    this.#pairs = pairs;
    this.#onChange?.(this.toString());
  }

  get size() { return this.#pairs.length; }
  get(name) { return this.getAll(name)[0] ?? null; }
  getAll(name) { return this.#pairs.filter(([key]) => key === `${name}`).map(([, value]) => value); }
  has(name, value) { return this.getAll(name).some((one) => value === undefined || one === `${value}`); }
  sort() { this.#become(this.#pairs.sort(([a], [b]) => (a > b) - (a < b))); }
  keys() { return this.#pairs.map(([key]) => key).values(); }
  values() { return this.#pairs.map(([, value]) => value).values(); }
  entries() { return this.#pairs.map((pair) => [...pair]).values(); }
  forEach(visit, self) { this.#pairs.forEach(([key, value]) => visit.call(self, value, key, this)); }
  [Symbol.iterator]() { return this.entries(); }

  append(name, value) {
    this.#pairs.push([`${name}`, `${value}`]);
    this.#become(this.#pairs);
  }

  delete(name, value) {
    this.#become(this.#pairs.filter(([key, one]) => key !== `${name}` || (value !== undefined && one !== `${value}`)));
  }

  set(name, value) {
    const first = this.#pairs.find(([key]) => key === `${name}`);
    if (!first) return this.append(name, value);
    first[1] = `${value}`;
    this.#become(this.#pairs.filter((pair) => pair === first || pair[0] !== first[0]));
  }

  toString() {
    const fields = this.#pairs.map((pair) => pair.map((text) => escapedFor("form", text)).join("="));
    return fields.join("&").replaceAll(" ", "+");
  }
}

function invalidUrl() {
  throw Object.assign(new TypeError("Invalid URL"), { code: "ERR_INVALID_URL" });
}

function hostOf(text, protocol) {
  const isSpecial = protocol in DEFAULT_PORTS;
  const [, given, digits] = /^(\[[\da-f:]+\]|[^:]*)(?::(\d*))?$/i.exec(text) ?? invalidUrl();
  const hostname = isSpecial ? unescaped(given).toLowerCase() : escapedFor("opaquePath", given);
  const isMissing = !hostname && isSpecial && protocol !== "file:";
  if (isMissing || digits > 65535 || /^(?!\[.*\]$).*[\0- #/:<>?@[\\\]^|]/s.test(hostname)) invalidUrl();
  const isAddress = /(^|\.)(\d+|0x[\da-f]*)\.?$/.test(hostname);
  const isUsualAddress = /^((25[0-5]|(2[0-4]|1\d|[1-9])?\d)(\.(?!$)|$)){4}$/.test(hostname);
  if (isSpecial && (/[^!-~]|%/.test(hostname) || (isAddress && !isUsualAddress) || /[[:]0[\da-f:]/.test(hostname))) {
    throw new RangeError(`URL cannot read the host '${given}'. Take the text apart by hand.`);
  }
  const port = digits ? String(Number(digits)) : "";
  return { hostname, port: port === DEFAULT_PORTS[protocol] ? "" : port };
}

function pathOf(text, protocol) {
  const isSpecial = protocol in DEFAULT_PORTS;
  if (!text && !isSpecial) return "";
  const steps = (isSpecial ? text.replaceAll("\\", "/") : text).replace(/^\//, "").split("/");
  const kept = [];
  steps.forEach((step, index) => {
    const dots = step.replace(/%2e/gi, ".");
    if (dots === "..") kept.pop();
    if (dots !== "." && dots !== "..") kept.push(escapedFor("path", step));
    else if (index === steps.length - 1) kept.push("");
  });
  return `/${kept.join("/")}`;
}

const searchOf = (text, protocol) => escapedFor(protocol in DEFAULT_PORTS ? "specialSearch" : "search", text);

// `search` and `hash` keep their marks. `hostname` is null where there is no `//`.
function partsOf(text, base) {
  const cleaned = text.replace(/^[\0- ]+|[\0- ]+$|[\t\n\r]/g, "");
  const [, scheme, given, search = "", hash = ""] = /^([a-z][a-z\d+.-]*:)?([^?#]*)(\?[^#]*)?(#.*)?$/is.exec(cleaned);
  const protocol = scheme?.toLowerCase() ?? base?.protocol ?? invalidUrl();
  const isSpecial = protocol in DEFAULT_PORTS;
  const rest = isSpecial ? given.replaceAll("\\", "/") : given;
  const parts = { protocol, username: "", password: "", hostname: protocol === "file:" ? "" : null, port: "" };
  const ending = { search: searchOf(search, protocol), hash: escapedFor("hash", hash) };
  if ((!scheme || (isSpecial && protocol === base?.protocol)) && !rest.startsWith("//")) {
    if (base.hostname === null && !base.pathname.startsWith("/") && !cleaned.startsWith("#")) invalidUrl();
    if (!rest) return { ...base, ...ending, search: ending.search || base.search };
    const folder = rest.startsWith("/") ? "" : base.pathname.replace(/[^/]*$/, "");
    return { ...base, ...ending, pathname: pathOf(folder + rest, protocol) };
  }
  const authority = (DEFAULT_PORTS[protocol] ? /^\/*([^/]*)(.*)$/s : /^\/\/([^/]*)(.*)$/s).exec(rest);
  if (!authority) {
    const isOpaque = !isSpecial && !rest.startsWith("/");
    return { ...parts, ...ending, pathname: isOpaque ? escapedFor("opaquePath", rest) : pathOf(rest, protocol) };
  }
  const [, username = "", password = "", host] = /^(?:([^:]*)(?::(.*))?@)?([^@]*)$/s.exec(authority[1]);
  const user = { username: escapedFor("user", username), password: escapedFor("user", password) };
  return { ...parts, ...ending, ...user, ...hostOf(host, protocol), pathname: pathOf(authority[2], protocol) };
}

class URL {
  #parts;
  #params = new URLSearchParams();
  #setQuery = linkParams(this.#params, (query) => (this.#parts.search = query && `?${query}`));

  constructor(text, base) {
    this.#parts = partsOf(`${text}`, base === undefined ? undefined : partsOf(`${base}`));
    this.#setQuery(this.#parts.search);
  }

  static parse(text, base) {
    try {
      return new URL(text, base);
    } catch (error) {
      if (error.code === "ERR_INVALID_URL") return null;
      throw error;
    }
  }

  static canParse(text, base) { return URL.parse(text, base) !== null; }

  get href() {
    const { protocol, username, password, hostname, pathname, search, hash } = this.#parts;
    const user = username || password ? `${username}${password && `:${password}`}@` : "";
    return protocol + (hostname === null ? "" : `//${user}${this.host}`) + pathname + search + hash;
  }

  set href(text) {
    this.#parts = partsOf(`${text}`);
    this.#setQuery(this.#parts.search);
  }

  get origin() { return DEFAULT_PORTS[this.protocol] ? `${this.protocol}//${this.host}` : "null"; }
  get protocol() { return this.#parts.protocol; }
  set protocol(text) { this.href = `${text}`.split(":")[0] + this.href.slice(this.protocol.length - 1); }
  get username() { return this.#parts.username; }
  set username(text) { this.#parts.username = escapedFor("user", `${text}`); }
  get password() { return this.#parts.password; }
  set password(text) { this.#parts.password = escapedFor("user", `${text}`); }
  get host() { return this.hostname + (this.port && `:${this.port}`); }
  set host(text) { Object.assign(this.#parts, hostOf(/:\d+$/.test(text) ? text : `${text}:${this.port}`, this.protocol)); }
  get hostname() { return this.#parts.hostname ?? ""; }
  set hostname(text) { this.#parts.hostname = hostOf(`${text}`, this.protocol).hostname; }
  get port() { return this.#parts.port; }
  set port(text) { this.#parts.port = hostOf(`${this.hostname}:${text}`, this.protocol).port; }
  get pathname() { return this.#parts.pathname; }
  set pathname(text) { this.#parts.pathname = pathOf(`${text}`, this.protocol); }
  get hash() { return this.#parts.hash.replace(/^#$/, ""); }
  set hash(text) { this.#parts.hash = escapedFor("hash", `${text}`.replace(/^(?=[^#])/, "#")); }
  get search() { return this.#parts.search.replace(/^\?$/, ""); }
  set search(text) { this.#setQuery((this.#parts.search = searchOf(`${text}`.replace(/^(?=[^?])/, "?"), this.protocol))); }
  get searchParams() { return this.#params; }
  toString() { return this.href; }
  toJSON() { return this.href; }
}

patch(globalThis, { URL, URLSearchParams });
