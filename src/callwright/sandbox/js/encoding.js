// `TextEncoder` and `TextDecoder`, for UTF-8. The engine's URI functions do the work.

const utf8Of = (text) => unescape(encodeURIComponent(text.toWellFormed())); // A character for each byte.

// A whole character, or else as much of one as there is, which becomes one U+FFFD.
const TAIL = "[\\x80-\\xbf]";
const STARTS_THREE = `\\xe0[\\xa0-\\xbf]|\\xed[\\x80-\\x9f]|[\\xe1-\\xec\\xee\\xef]${TAIL}`;
const STARTS_FOUR = `\\xf0[\\x90-\\xbf]|\\xf4[\\x80-\\x8f]|[\\xf1-\\xf3]${TAIL}`;
const WHOLE = `(?:[\\xc2-\\xdf]|${STARTS_THREE}|(?:${STARTS_FOUR})${TAIL})${TAIL}`;
const BEGUN = `(?:${STARTS_FOUR})${TAIL}?|${STARTS_THREE}|[\\xc2-\\xf4]`;

function fromUtf8(bytes, isFatal = false) {
  return bytes.replace(new RegExp(`(${WHOLE})|${BEGUN}|[\\x80-\\xff]`, "g"), (_, whole) => {
    if (!whole && isFatal) throw new TypeError("The encoded data was not valid for encoding utf-8");
    return whole ? decodeURIComponent(escape(whole)) : "\ufffd";
  });
}

class TextEncoder {
  get encoding() {
    return "utf-8";
  }

  encode(text = "") {
    return Uint8Array.from(utf8Of(`${text}`), (byte) => byte.charCodeAt(0));
  }
}

class TextDecoder {
  #held = ""; // The start of a character, at the end of a stream's last piece.
  #hasBegun = false;

  constructor(label = "utf-8", { fatal = false, ignoreBOM = false } = {}) {
    if (!/^\s*utf-?8\s*$/i.test(label)) throw new RangeError(`the encoding '${label}' is not available, only UTF-8.`);
    Object.assign(this, { encoding: "utf-8", fatal, ignoreBOM });
  }

  decode(data = new ArrayBuffer(0), { stream = false } = {}) {
    const isView = ArrayBuffer.isView(data);
    if (!isView && !(data instanceof ArrayBuffer)) throw new TypeError("decode takes a Uint8Array.");
    const view = isView ? new Uint8Array(data.buffer, data.byteOffset, data.byteLength) : new Uint8Array(data);
    const bytes = this.#held + Array.from(view, (byte) => String.fromCharCode(byte)).join("");
    this.#held = (stream && new RegExp(`(?:${BEGUN})$`).exec(bytes.slice(-3))?.[0]) || "";
    const text = fromUtf8(bytes.slice(0, bytes.length - this.#held.length), this.fatal);
    const keepsMark = this.#hasBegun || this.ignoreBOM;
    this.#hasBegun = stream && (this.#hasBegun || text !== "");
    return keepsMark ? text : text.replace(/^\ufeff/, "");
  }
}

patch(globalThis, { TextEncoder, TextDecoder });
