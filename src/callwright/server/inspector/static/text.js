// Blocks of prose, JSON and JavaScript.

import { el } from "./dom.js";
import { count, size } from "./format.js";

const TOKENS = new RegExp(
  [
    /(?<comment>\/\/.*)/,
    /(?<key>"(?:[^"\\\n]|\\.)*"(?=:))/,
    /(?<string>"(?:[^"\\\n]|\\.)*"|'(?:[^'\\\n]|\\.)*'|`[^`]*`)/,
    /\b(?<number>\d[\d.]*|true|false|null)\b/,
    /\b(?<keyword>async|await|break|catch|const|continue|do|else|for|function|if|let|new|of|return|throw|try|var|while|from|import)\b/,
    /\b(?<tool>tools\.[\w$.]+)/,
  ]
    .map((pattern) => pattern.source)
    .join("|"),
  "g",
);

export const code = (source) => el("pre", coloured(source));

/** A program, with a number for each line. */
export function listing(source, failedLine) {
  const line = (text, at) => el(at + 1 === failedLine ? "mark" : "span", coloured(text));
  return el("pre.listing", source.split(/(?<=\n)/).map(line));
}

function coloured(source) {
  const parts = [];
  let end = 0;
  for (const found of source.matchAll(TOKENS)) {
    const kind = Object.keys(found.groups).find((name) => found.groups[name]);
    parts.push(source.slice(end, found.index), el(`span.${kind}`, found[0]));
    end = found.index + found[0].length;
  }
  return [parts, source.slice(end)];
}

/** A text of the server's. `plain` draws it unless it is JSON. */
export function block({ text, bytes, is_json, is_cut, images }, plain = (raw) => el("pre", raw)) {
  return [
    text && (is_json ? code(text) : plain(text)),
    is_cut && el("p.quiet", `Cut here. The whole is ${size(bytes)}.`),
    images && el("p.quiet", `With ${count(images, "image")}, not shown.`),
  ];
}

export const prose = (text) => block(text, (raw) => el("div.prose", raw));
export const preview = ({ text }) => text.slice(0, 400).replace(/\s+/g, " ");
