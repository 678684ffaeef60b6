// The one way in which anything reaches the page. A string only ever becomes a text node.

// Characters that show nothing, or that reorder their neighbours. Joiners belong to emoji and scripts.
const INVISIBLE =
  /([\0-\x08\x0b\x0c\x0e-\x1f\x7f\u200b\u202a-\u202e\u2060-\u2069\ufeff\u{e0000}-\u{e007f}])/u;

export const $ = (id) => document.getElementById(id);

/** Gives an element its text, and hides it without one. */
export function say(id, text) {
  if ($(id).textContent !== text) $(id).textContent = text;
  $(id).hidden = !text;
}

/** `el("span.badge.bad", …children)`. Children may be lists, and false or null is left out. */
export function el(selector, ...children) {
  const [tag, ...classes] = selector.split(".");
  const node = document.createElement(tag);
  if (classes.length) node.className = classes.join(" ");
  for (const child of children.flat(Infinity)) {
    if (typeof child === "string") revealed(child).forEach((part) => node.append(part));
    else if (child) node.append(child);
  }
  return node;
}

export function badge(text, tone = "plain") {
  return el(`span.badge.${tone}`, text);
}

function revealed(text) {
  return text.split(INVISIBLE).map((part, index) => {
    if (index % 2 === 0) return part;
    const mark = el("span.invisible");
    mark.textContent = `U+${part.codePointAt(0).toString(16).toUpperCase().padStart(4, "0")}`;
    return mark;
  });
}
