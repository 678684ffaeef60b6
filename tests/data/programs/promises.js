//# calls in sequence
const first = await tools.echo({ n: 1 });
return await tools.echo({ n: first.n + 1 });
//# a returned call is awaited
return tools.echo({ n: 1 });
//# calls in parallel
return Promise.all([1, 2, 3].map((n) => tools.echo({ n })));
//# chains in parallel
return await Promise.all([1, 2].map(async (n) => (await tools.second(await tools.first({ n }))).n));
//# paging
const seen = [];
let page = 0;
do { ({ page } = await tools.echo({ page: page + 1 })); seen.push(page); } while (page < 3);
return seen;
//# batches
const out = [];
for (let i = 0; i < 5; i += 2) out.push(...(await Promise.all([0, 1, 2, 3, 4].slice(i, i + 2).map((n) => tools.echo({ n })))));
return out;
//# a pool of workers
const queue = [1, 2, 3, 4, 5], out = [];
await Promise.all([0, 1].map(async () => { while (queue.length) out.push((await tools.echo({ n: queue.shift() })).n); }));
return out;
//# a limit kept with race
const running = new Set(), all = [];
for (const n of [1, 2, 3, 4]) {
  const one = tools.echo({ n }).finally(() => running.delete(one));
  running.add(one); all.push(one);
  if (running.size >= 2) await Promise.race(running);
}
return Promise.all(all);
//# allSettled
const results = await Promise.allSettled([tools.echo({ n: 1 }), tools.fail({ message: "no stock" })]);
return results.map((one) => [one.status, one.value ?? one.reason.message]);
//# race
return Promise.race([tools.echo({ n: 1 }), tools.echo({ n: 2 })]);
//# any
console.log(await Promise.any([tools.fail({ message: "a" }), tools.echo({ n: 2 })]));
try { await Promise.any([tools.fail({ message: "b" })]); } catch (e) { console.log(e.name, e.errors[0].message); }
//# all fails with its first failure
try { await Promise.all([tools.fail({ message: "one" }), tools.fail({ message: "two" })]); } catch (e) { return e.message; }
//# try and catch around a tool
try { await tools.fail({ message: "closed" }); } catch (e) { console.log(`failed: ${e.message}`, e instanceof Error); } finally { await tools.echo({ done: true }); }
//# then, catch and finally
return tools.fail({ message: "x" }).then(() => "no").catch((e) => e.message).finally(() => console.log("over"));
//# retrying with a pause
const sleep = (ms) => new Promise((resolve) => setTimeout(resolve, ms));
for (let attempt = 1; ; attempt++) {
  try { return await (attempt < 3 ? tools.fail({ message: "busy" }) : tools.echo({ attempt })); } catch { await sleep(2 ** attempt); }
}
//# a timeout that is not reached
const timeout = new Promise((_, reject) => setTimeout(() => reject(new Error("slow")), 100));
return await Promise.race([tools.echo({ n: 1 }), timeout]);
//# a main that nobody awaits
async function main() { console.log(await tools.echo({ n: 1 })); }
main();
//# a main with a catch
const main = async () => { await tools.fail({ message: "down" }); };
main().catch((e) => console.error("failed:", e.message));
//# a main that fails unseen
async function main() { console.log("start"); await tools.fail({ message: "down" }); }
main();
console.log("after");
//# a function that is called at once
(async () => { text(await tools.echo({ n: 1 })); })();
//# a rejection that nobody handles
Promise.reject(new Error("lost"));
console.log("went on");
//# a throw in a timer
setTimeout(() => { throw new Error("late"); }, 1);
//# calls that nobody awaits still run
[1, 2].forEach(async (n) => { await tools.echo({ n }); });
console.log("sent");
//# the order of jobs and timers
setTimeout(() => console.log("later"), 60);
setTimeout(console.log, 0, "timer");
Promise.resolve().then(() => console.log("job"));
queueMicrotask(() => console.log("microtask"));
(async () => { console.log("start"); await null; console.log("resumed"); })();
console.log("end");
//# a throw in a microtask
queueMicrotask(() => { throw new Error("lost"); });
console.log("went on");
//# an interval that is cleared
let ticks = 0;
await new Promise((done) => { const id = setInterval(() => { if (++ticks === 3) { clearInterval(id); done(); } }, 2); });
clearTimeout(setTimeout(() => console.log("never"), 1));
return ticks;
//# sleeping moves the clock
const before = Date.now();
await new Promise((resolve) => setTimeout(resolve, 30));
return Date.now() - before >= 25;
//# an async generator
async function* pages() { for (let page = 1; page < 3; page++) yield await tools.echo({ page }); }
for await (const { page } of pages()) console.log(page);
for await (const one of [tools.echo({ n: 1 }), 2]) console.log(one);
//# a cache of promises
const cache = {};
const load = (id) => { if (!cache[id]) cache[id] = tools.echo({ id }); return cache[id]; };
return Promise.all([1, 2, 1].map(load));
//# a call that is made only sometimes
const extra = true ? tools.echo({ n: 1 }) : null;
const main = await tools.echo({ n: 2 });
return [main, extra ? await extra : null];
//# reduce over promises
return [1, 2, 3].reduce(async (sum, n) => (await sum) + (await tools.echo({ n })).n, Promise.resolve(0));
//# async methods
class Base { async get(n) { return (await tools.echo({ n })).n; } }
class Shop extends Base { rate = 2; async get(n = 4) { return (await super.get(n)) * this.rate; } static async open() { return new this(); } twice = async () => this.rate * 2; }
const helper = { k: 1, async count() { return arguments.length + this.k; } };
const shop = await Shop.open();
return [await shop.get(), await shop.twice(), await helper.count(1, 2)];
//# async recursion
async function walk(n) { return n ? [(await tools.echo({ n })).n, ...(await walk(n - 1))] : []; }
return walk(3);
//# tools as values
const { echo } = tools, name = "get-rate";
return [await echo({ n: 1 }), await tools[name]({ n: 2 }), await Promise.all([{ n: 3 }].map(tools.echo)), await tools.now()];
//# arguments are copied at the call
const query = { n: 1, skipped: undefined, when: new Date(0) };
const pending = tools.echo(query);
query.n = 2;
return pending;
//# a thenable
return await { then(resolve) { resolve(5); } };
//# telling a promise from a value
const settle = async (one) => (one && typeof one.then === "function" ? await one : one);
return [await settle(tools.echo({ n: 1 })), await settle(2), Promise.resolve(1).constructor.name];
