// What the programs that `slips.py` has mended need, and the module forms that models write.

const STOPS_AT = { find: true, findIndex: true, some: true, every: false };

// `list[Symbol.for("awaiting")]("map", callback)` is `list.map(callback)`, with each answer awaited in turn.
Object.defineProperty(Object.prototype, Symbol.for("awaiting"), {
  async value(method, callback, ...rest) {
    const list = this instanceof Iterator ? [...this] : this;
    if (typeof list[method] !== "function") throw new TypeError(`${inBrief(list)} is not a list, so it has no ${method}.`);
    const visits = [];
    list.forEach((...given) => visits.push(given));
    if (method === "reduce") {
      let total = rest.length ? rest[0] : visits.length ? visits.shift()[0] : list.reduce(callback);
      for (const given of visits) total = await callback(total, ...given);
      return total;
    }
    const answers = [];
    for (const given of visits) {
      answers.push(await callback.apply(rest[0], given));
      if (Boolean(answers.at(-1)) === STOPS_AT[method]) break;
    }
    let next = 0;
    return list[method](() => answers[next++]);
  },
});

const TOOLS_MODULE = /^(.*\/)?tools(\.[jt]s)?$/;

function require(name) {
  if (!TOOLS_MODULE.test(name)) throw new ReferenceError(`the module '${name}' is not defined`);
  return new Proxy({}, { get: (_, key) => (key === "tools" || key === "default" ? tools : tools[key]) });
}

require.main = { exports: {} };
patch(globalThis, { require, module: require.main, exports: require.main.exports });
