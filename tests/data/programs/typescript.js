//# annotations
const ids«: number[]» = [1, 2];
let total«: number | undefined» = 0;
for (const id of ids) total«!» += id;
return total;
//# functions
function add(a«: number», b«?: number», ...rest«: number[]»)«: number» { return a + (b ?? 0) + rest.length; }
const name = ({ id }«: { id: string }», sep«: string» = "#")«: string» => sep + id;
return [add(1), add(1, 2, 3), name({ id: "a" })];
//# interfaces and aliases
«interface Row { id: number; tags?: string[] }
type Totals<T> = Record<string, T>;»
const row«: Row» = await tools.echo({ id: 1 });
«type Unused = keyof Row»
return row;
//# assertions
const row = (await tools.echo({ id: 1 }))« as unknown as { id: number }»;
const kinds = ["a"]« as const», limits = { n: 1 }« satisfies object»;
return [(row« as any»).id, kinds, limits, «<number>»row.id];
//# generics
function first«<T extends object>»(list«: T[]»)«: T | undefined» { return list[0]; }
const seen = new Map«<string, Array<number>>»(), ids = new Set«<number>»([1]);
const same = «<T,>»(value«: T») => value;
return [first«<{ n: number }>»([{ n: 1 }]), seen.size, ids.size, same(2), [1].reduce«<number[]>»((all, n) => [...all, n], [])];
//# generics with a type of one's own
«interface Row { n: number }»
const same = (value) => value;
return [same«<Row>»({ n: 1 }), await tools.echo«<Row>»({ n: 2 }), await Promise.all«<Row>»([3]), await new Promise«<void>»((done) => done())];
//# async functions
async function load(id«: number»)«: Promise<{
  id: number
}>» { return tools.echo({ id }); }
const both = async «<T>»(id«: T»)«: Promise<
  T[]
>» => [await load(1), id];
return both(2);
//# classes
«abstract »class Base«<T>» { «protected abstract size(): number;» «public »name«: string» = "base"; }
class Box extends Base«<number>»« implements Sized» { «private readonly »items«: number[]» = [1]; label«?: string»; «override »size()«: number» { return this.items.length; } }
return [new Box().size(), new Box().name];
//# catch and guards
const isText = (value«: unknown»)«: value is string» => typeof value === "string";
try { await tools.fail({ message: "no" }); } catch (e«: any») { return [(e« as Error»).message].filter(isText); }
//# declarations and overloads
«declare const tools: any;
function twice(n: number): number;»
function twice(n«: any») { return n * 2; }
return twice((await tools.echo({ n: 2 }))«!».n«!»);
//# exports
«export »const n = 2;
«export »async function main() { console.log(n); }
await main();
«export {};»
//# a fence
«```javascript»
return "``` inside";
«```»
//# a fence with types
«```ts»
const n«: number» = 1;
return n;
«```
»
//# a shebang
«#!/usr/bin/env node»
console.log("ran");
//# names that start with a dollar
const $a = 5, $watch = 6, $test = 7, $last = 8, $given = 9;
async function sum() { return $a + $watch + $given; }
const read = async () => ($test ? $last : 0);
return [await sum(), await read(), await { async method() { return $a; } }.method()];
//# comparisons that look like type arguments
const a = 1, b = 2, c = 3, MAX = 4, row = { n: 2 };
const pair = (low, high) => [a<low,high>(a)];
return [[a<b,c>(a)], a<b>(0), Math.max(a<MAX,c>(b)), [a<2,3>(a)], [a<row.n,c>(a + 1)], pair(0, 5), a<b|c>(a)];
//# type arguments that look like comparisons
«type id = number; interface Row {}»
const same = «<T>»(value«: T») => value;
return [same«<id>»(1), same«<Row>»(2), same«<string>»("a"), same«<bigint>»(3), same«<Date>»(4), same«<{ n: 1 }>»(5), [...new Set«<number>»([6])]];
