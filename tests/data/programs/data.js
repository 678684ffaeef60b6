//# group and sum
const { rows } = await tools.echo({ rows: [{ team: "a", n: 2 }, { team: "b", n: 5 }, { team: "a", n: 4.5 }] });
return rows.reduce((sums, { team, n }) => ({ ...sums, [team]: (sums[team] ?? 0) + n }), {});
//# top three, with ties in their first order
const rows = Array.from({ length: 200 }, (_, id) => ({ id, score: (id * 7) % 5 }));
return rows.sort((a, b) => b.score - a.score).slice(0, 3);
//# a comparator that never says equal
const rows = Array.from({ length: 20 }, (_, id) => ({ id, score: (id * 7) % 5 }));
return rows.sort((a, b) => (a.score > b.score ? 1 : -1)).map((row) => row.score);
//# the default sort is by text
return [[10, 9, 1, undefined, 100].sort(), ["b", "B", "a"].sort().reverse()];
//# integer keys come first
return Object.keys({ b: 1, 10: 1, a: 1, 2: 1 });
//# unique values
return [...new Set([3, 1, 3, "3", NaN, NaN].map(String))];
//# counting with a Map
const counts = new Map();
for (const word of "a b a c b a".split(" ")) counts.set(word, (counts.get(word) || 0) + 1);
return [...counts.entries()].sort((x, y) => y[1] - x[1]);
//# entries and back
return Object.fromEntries(Object.entries({ a: 1, b: 2 }).filter(([, n]) => n > 1).map(([k, n]) => [k.toUpperCase(), n * 2]));
//# optional chains and defaults
const user = await tools.echo({ name: "", tags: null });
user.age ??= 30; user.name ||= "nobody";
return [user.address?.city ?? "none", user.tags?.[0], user.greet?.(), user];
//# destructuring
const { a: [first, , third = 9, ...others], ...rest } = { a: [1, 2, undefined, 4], b: 2 };
return { first, third, others, rest };
//# flat, at and findLast
return [[1, [2, [3]]].flat(Infinity), [1, 2].flatMap((n) => [n, n]), [1, 2, 3].at(-1), [1, 2, 3].findLast((n) => n < 3)];
//# predicates get an index, the list and this
return [[5, 6, 5].filter((n, i, all) => all.indexOf(n) === i), [1, 2].some(function (n) { return n === this.n; }, { n: 2 }), [].every(Boolean)];
//# a deep copy
const first = { when: new Date(0), tags: new Set([1]), rows: [{ n: 1 }] };
const copy = structuredClone(first);
copy.rows[0].n = 2;
console.log(first, copy);
//# a copy of an error keeps its cause
const copy = structuredClone(new RangeError("far", { cause: "near" }));
return [copy.name, copy.message, copy.cause];
//# JSON with indentation
return JSON.stringify({ a: [], b: {}, c: [1, { d: null }], e: undefined, f: NaN, g: new Date(0) }, null, 2);
//# JSON with a replacer and a reviver
return [JSON.stringify({ a: 1, b: 2 }, ["b"]), JSON.parse('{"n":"4"}', (k, v) => (k === "n" ? Number(v) : v))];
//# bad JSON is a SyntaxError
return ["{oops", "", undefined, "[1,]"].map((one) => { try { return JSON.parse(one); } catch (e) { return e.name; } });
//# classes
class Cart { static made = 0; #items = []; constructor() { Cart.made++; } add(n) { this.#items.push(n); return this; } get total() { return this.#items.reduce((a, b) => a + b, 0); } }
return [new Cart().add(2).add(3).total, Cart.made];
//# generators
function* chunks(list, size) { for (let i = 0; i < list.length; i += size) yield list.slice(i, i + size); }
return [...chunks([1, 2, 3, 4, 5], 2)];
//# labels and switch
const seen = [];
outer: for (const a of [1, 2, 3]) { for (const b of [1, 2]) { switch (a * b) { case 2: continue outer; case 6: break outer; default: seen.push([a, b]); } } }
return seen;
//# recursion a thousand deep
const depth = (n) => (n ? 1 + depth(n - 1) : 0);
return depth(1000);
//# spreading a long list
const list = Array.from({ length: 50000 }, (_, i) => i);
return Math.max(...list);
//# shortest path
const edges = { a: ["b", "c"], b: ["d"], c: ["d"], d: [] }, steps = { a: 0 }, queue = ["a"];
while (queue.length) { const at = queue.shift(); for (const next of edges[at]) if (!(next in steps)) { steps[next] = steps[at] + 1; queue.push(next); } }
return steps;
//# undeclared variables and hoisting
total = 0;
for (i = 0; i < 3; i++) total += double(i);
function double(n) { return n * 2; }
return total;
//# use strict
"use strict";
try { undeclared = 1; } catch (e) { return e.name; }
//# no semicolons
const a = 1
const twice = async (n) => { return n * 2 }
[a, 2].forEach(n => console.log(n))
let b = a
b++
if (b) console.log(await twice(b))
else console.log("no")
do b--
while (b)
return b
//# words that TypeScript reserves
const type = 1, readonly = 2, abstract = 3, declare = 4, namespace = 5, as = 6, override = 7, satisfies = 8;
const paper = { abstract, readonly: true, type, public: 1, interface: 2, enum: 3 };
return [paper, paper.abstract, paper.readonly, readonly + abstract, declare + namespace + as + override + satisfies];
//# comparisons that look like generics
const a = 1, b = 2, c = 3, d = 0;
const both = (x, y) => [x, y];
return [both(a < b, c > d), a < b && c > (d + 1), a < b || c > (d), [a < b, c > (d + 1)], both(a < b, c > (d)), d && a<b || c>(d) ? 1 : 2];
//# conditionals that look like annotations
const yes = true, n = 2;
const pick = yes ? (n) : (m) => m;
return [pick, yes ? (n + 1) : n, !yes ? [n] : { n }, yes ?.5:1];
//# names that the sandbox also uses
const text = "mine", image = 2, timers = 3, failure = 4, print = 5;
return [text, image, timers, failure, print];
//# comments everywhere
/* first */ // second
const n = /* inline */ 1; // after
if (/* why */ n /* so */) console.log("// not a comment");
// the end
//# thrown errors of one's own
class NotFound extends Error { constructor(id) { super(`no ${id}`); this.name = "NotFound"; this.id = id; } }
try { throw new NotFound(4); } catch (e) { return [e instanceof NotFound, e instanceof Error, String(e), e.id]; } finally { console.log("finally"); }
//# reading a field of null
console.log("before");
const user = null;
console.log(user.name);
//# a class's and a function's own facts
async function load(a, b) {}
const save = async (a) => {};
return [load.name, save.name, typeof load, load() instanceof Promise];
