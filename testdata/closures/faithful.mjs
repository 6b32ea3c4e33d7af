// deno-lint-ignore-file no-const-assign no-func-assign no-shadow-restricted-names no-unused-vars -- the cases are odd on purpose
// Each case makes a function. Its copy must give the same results as it does, call after call.
import { AsyncLocalStorage } from "node:async_hooks";
import { Buffer } from "node:buffer";
import { EventEmitter } from "node:events";
import * as os from "node:os";
import path, { join } from "node:path";
import { debuglog, promisify } from "node:util";
import * as barrel from "./support/barrel.mjs";
import { current } from "./support/barrel.mjs";
import limits from "./support/limits.json" with { type: "json" };
import { model, useModel } from "./support/settings.mjs";
import * as settings from "./support/settings.mjs";
import siblings from "./support/siblings.cjs";
import sloppy from "./support/sloppy.cjs";

const attempt = (fn) => { try { return fn(); } catch (error) { return error.name; } };
const holding = (value, look) => () => look(value);
const shape = (object) => Reflect.ownKeys(object).map((key) => {
  const { value, get, set, ...flags } = Object.getOwnPropertyDescriptor(object, key);
  return [String(key), typeof value, typeof get, typeof set, flags];
});
let topLevel = 0;
const bumpTopLevel = () => ++topLevel;
const FIELD = Symbol("field");
export const topArrow = () => this;

export const scopes = {
  "the name of a function expression around it"() {
    const curry = (f) => function next(...a) { return a.length >= f.length ? f(...a) : (...b) => next(...a, ...b); };
    const add = curry((a, b, c) => a + b + c)(1);
    // Here the inner name hides a variable, and there a global.
    const walk = ((f) => (n) => ["wrapped", f(n)])(function walk(n) { return n ? () => walk(0) : "raw"; });
    const step = walk(1)[1], get = (function fetch(n) { return n ? () => fetch(0) : "own"; })(1);
    return () => [add(2)(3), step(), walk(0), get()];
  },
  "a variable shared by two closures"() {
    const pair = () => { let n = 0; return { add: () => ++n, read: () => n }; };
    const [a, b] = [pair(), pair()];
    return () => [a.add(), a.read(), b.read()];
  },
  "a top-level variable": () => () => [bumpTopLevel() - topLevel],
  "loop variables that closures assign"() {
    const all = [];
    for (let i = 0, n = 0; i < 3; i++) all.push([() => ++n, () => n]);
    return () => [all[0][0](), all.map(([, read]) => read())];
  },
  "one expression that makes many closures over one variable"() {
    let n = 0;
    const all = [];
    for (const step of [1, 1]) all.push(() => n += step);
    return () => all.map((f) => f());
  },
  "a scope with very many variables"() {
    const names = Array.from({ length: 100 }, (_, i) => `v${i}`);
    const make = new Function(`{ let ${names.map((v) => `${v} = 0`)}; return [() => ++v99, () => [${names}].at(-1)]; }`);
    const [a, b] = [make(), make()];
    return () => [a[0](), a[1](), b[1]()];
  },
  "a shared variable that is called"() {
    let handler = function () { return this; };
    const swap = () => { handler = function () { return [this]; }; };
    return () => { const before = handler(); swap(); return [before, handler()]; };
  },
  "assignment to a constant"() {
    const fixed = 1;
    return () => { try { fixed = 2; } catch (error) { return [error.name, fixed]; } };
  },
  "a declaration that was reassigned"() {
    let calls = 0;
    function fib(n) { return n < 2 ? n : fib(n - 1) + fib(n - 2); }
    const inner = fib;
    fib = (n) => (calls++, inner(n));
    return () => [fib(5), calls, inner.name];
  },
  "a named expression that hides an outer variable"() {
    const twice = (f) => (n) => 2 * f(n);
    const sum = twice(function sum(n) { return n && n + sum(n - 1); });
    return () => sum(3);
  },
  "a function that replaces itself"() {
    function init() { init = () => "warm"; return "cold"; }
    return () => init();
  },
  "mutual recursion"() {
    const even = (n) => n === 0 || odd(n - 1), odd = (n) => n !== 0 && even(n - 1);
    return () => even(7);
  },
  "a variable that holds undefined"() { let cache; function get() { return cache ??= []; } return () => get().push(1); },
  "a catch variable"() { try { throw 4; } catch (n) { return () => n++; } },
  "a shadowed global"() { const Math = { max: () => "mine" }, undefined = 1; return () => [Math.max(), undefined]; },
  "a long chain of closures"() {
    let chain = (x) => x;
    for (let i = 0; i < 300; i++) chain = ((inner) => (x) => inner(x) + 1)(chain);
    return () => chain(0);
  },
  "this and arguments together"() {
    function outer() { return () => [this, arguments.length, { arguments }.arguments[0]]; }
    return outer("a", "b");
  },
  "arguments in a default value"() {
    const count = function (first, total = arguments.length) { return total; };
    return () => count("a", undefined, "c");
  },
  "the new.target of a function around it"() {
    function Maker() { return () => new.target?.name; }
    const [made, called] = [new Maker(), Maker()];
    return () => [made(), called()];
  },
  "code from a direct eval in a module"() {
    const finish = eval("(state) => { state.done = true; }");
    return () => attempt(() => finish(Object.freeze({})));
  },
  "a with statement inside the function"() {
    const read = new Function("outer", "return (data) => { with (data) { return [inner, outer]; } }")("outer");
    return () => [read({ inner: 1 }), read({ inner: 1, outer: 2 })];
  },
  "this at the top of a module": () => topArrow,
  "a global that the program added"() {
    globalThis.graphkeepFixture = { n: 1 };
    return () => [graphkeepFixture.n, globalThis.graphkeepFixture.n];
  },
};

export const modules = {
  "import() of a module that is not loaded yet": () => async () => {
    const lazy = await import("./support/lazy.mjs");
    lazy.call();
    const { calls } = await import(`./support/lazy.mjs`);
    return [calls, lazy.calls];
  },
  "import() of a module that is imported statically too": () => () => {
    useModel(`${model}!`);
    return import("./support/barrel.mjs").then((all) => all.current);
  },
  "a passed namespace that renames a variable": () => holding(barrel, (all) => [useModel(`${model}?`), all.current]),
  "import() of JSON": () => async () => (await import("./support/limits.json", { with: { type: "json" } })).default,
  "an emitter and its listeners"() {
    const heard = [], bus = new (class extends EventEmitter { #n = 0; ping() { this.emit("ping", ++this.#n); } })();
    bus.on("ping", (n) => heard.push(n));
    return () => [bus.ping(), [...heard], bus.listenerCount("ping")];
  },
  "a promisified function"() {
    const add = promisify((a, done) => done(null, a + 1)), { subtle } = crypto;
    return async () => [await add(1), subtle === crypto.subtle];
  },
  "handles that hold nothing yet"() {
    const storage = new AsyncLocalStorage(), target = new EventTarget(), log = debuglog("fixture"), kept = { n: 1 };
    const reference = new WeakRef(kept), registry = new FinalizationRegistry(() => kept);
    return () => [storage.run(2, () => storage.getStore()), target.dispatchEvent(new Event("a")), log.enabled, reference.deref() === kept, registry.unregister(kept)];
  },
  "a live import": () => () => { useModel("a"); const seen = [model, current]; useModel("b"); return [seen, model, current]; },
  "a live namespace member": () => () => { settings.useModel("c"); const seen = settings.model; useModel("d"); return [seen, settings.model]; },
  "a namespace that is passed on": () => holding(settings, (ns) => { ns.useModel("e"); return [Object.keys(ns), ns.model]; }),
  "a JSON import": () => () => limits.retries,
  "a CommonJS file": () => { const { count, peek } = sloppy; return () => { const [n, isGlobal] = count(); return [n - peek(), isGlobal]; }; },
  "module and require in a CommonJS file": () => siblings.read,
  "built-in modules": () => () => [join("a", "b"), path.sep, os.EOL],
  "a built-in module that is passed on": () => holding(path, (p) => p.basename("a/b")),
  "import() of a built-in module": () => async () => (await import("node:path")).sep,
  "globals held in variables": () => holding([fetch, console, process.env, Headers, crypto, Array.prototype.map, setTimeout], (all) => all.map((value, index) => value === [fetch, console, process.env, Headers, crypto, [].map, setTimeout][index])),
};

export const functions = {
  generators() {
    let n = 0;
    function* count() { yield n++; yield n++; }
    const stream = { async *[Symbol.asyncIterator]() { yield* count(); } };
    return async () => [[...count()], await stream[Symbol.asyncIterator]().next()];
  },
  "bound functions"() {
    const bound = function scale(a, b) { return this.k * a + b; }.bind({ k: 2 }, 5);
    const twice = bound.bind(null, 1), max = Math.max.bind(null, 3);
    return () => [bound(1), twice(), bound.name, twice.length, max(1)];
  },
  "super in an object's methods"() {
    const base = { hi() { return `base ${this.who}`; }, get x() { return 1; } };
    const child = { __proto__: base, who: "c", hi() { return super.hi() + "!"; }, get x() { return super.x + 1; }, later() { return () => super.hi(); } };
    const copied = { who: "d", hi: child.hi }, later = child.later();
    return () => [child.hi(), child.x, copied.hi(), later()];
  },
  "super after its object gets another parent"() {
    const agent = { __proto__: { tone: () => 0 }, reader() { return () => super.tone(); } }, read = agent.reader();
    return () => { const next = read() + 1; Object.setPrototypeOf(agent, { tone: () => next }); return read(); };
  },
  "prototypes that are not plain objects"() {
    function Steps() {}
    Steps.prototype = Object.assign(["plan"], { constructor: Steps });
    function Pipe() {}
    Pipe.prototype = Object.create(ReadableStream.prototype);
    const lookalike = Object.create(Map.prototype);
    return () => [Array.isArray(Steps.prototype), new Steps()[0], new Pipe() instanceof ReadableStream, attempt(() => lookalike.size)];
  },
  "a constructor function"() {
    function Base(n) { this.n = n; }
    Base.prototype.twice = function () { return this.n * 2; };
    function Child(n) { Base.call(this, n); }
    Child.prototype = Object.create(Base.prototype);
    function Failure() {}
    Failure.prototype = Object.create(Error.prototype, { constructor: { value: Failure } });
    const made = new Child(2);
    return () => [made.twice(), new Child(3).twice(), made instanceof Base, new Failure() instanceof Error];
  },
  "an arrow with a prototype"() {
    const arrow = () => 1;
    arrow.prototype = { constructor: arrow, n: 2 };
    return () => [arrow.prototype.n, arrow.prototype.constructor === arrow];
  },
  "odd method names"() {
    const o = { "a b"() { return 1; }, 2() { return 2; }, get() { return 3; }, async *g() {}, class() { return 4; }, set v(x) { this.w = x; } };
    return () => [o["a b"](), o[2](), o.get(), o.class(), (o.v = 5, o.w), Object.values(o).map((f) => f?.name)];
  },
  "functions that wrap others"() {
    const AsyncFunction = (async () => {}).constructor, has = Function.prototype.call.bind(Object.prototype.hasOwnProperty);
    const made = new Function("a", "return [a, typeof this]");
    return async () => [await new AsyncFunction("return 1")(), has({ a: 1 }, "a"), made(1)];
  },
  "a frozen function with a missing name"() {
    const f = Object.assign(() => 1, { tag: "t" });
    delete f.name;
    return holding(Object.freeze(f), (f) => [shape(f), Object.isFrozen(f)]);
  },
};

export const classes = {
  "an arrow in a field of the only instance"() {
    class Only { #calls = 0; step = 2; run = () => [++this.#calls, this.step++]; }
    return new Only().run;
  },
  "arrows that two instances have swapped"() {
    class Pair { run = () => this.name; constructor(name) { this.name = name; } }
    const [a, b] = [new Pair("a"), new Pair("b")];
    [a.run, b.run] = [b.run, a.run];
    return () => [a.run(), b.run()];
  },
  "an arrow that an instance took from a class with the same field"() {
    class Giver { name = "giver"; run = () => this.name; }
    class Taker { name = "taker"; run = () => this.name; }
    const taker = Object.assign(new Taker(), { run: new Giver().run });
    return () => taker.run();
  },
  "an arrow that a method made for another object"() {
    class Maker { name = "maker"; make() { return () => this.name; } }
    const maker = new Maker();
    maker.run = maker.make.call({ name: "other" });
    return () => maker.run();
  },
  "static fields and blocks do not run again"() {
    let runs = 0;
    class Ids {
      static next = ++runs;
      static label = "ids";
      static #issued = [++runs];
      static make = () => new this();
      static { runs++; this.extra = true; }
      static take() { return Ids.#issued.push(this.next++); }
    }
    Ids.take();
    return () => [Ids.take(), Ids.next, runs, Ids.make() instanceof Ids, shape(Ids)];
  },
  "private members through inheritance"() {
    let built = 0;
    class Base {
      #n = ++built; open = [built++];
      constructor({ start } /* ) */) { this.#n = start; }
      #twice() { return this.#n++ * 2; }
      get #odd() { return this.#n % 2; }
      base() { return [this.#twice(), this.#odd]; }
      static is(o) { return #n in o; }
    }
    class Middle extends Base {}
    class Child extends Middle {
      #n; #self = this;
      constructor(n, more = built++) { built++; super({ start: n }); this.#n = `c${n}`; }
      child() { return [this.#n, this.#self === this]; }
    }
    const made = new Child(3);
    return () => [made.base(), made.child(), built, new Child(1).base(), Base.is(made), Base.is({}), Child.length, shape(made)];
  },
  "arrow fields and bound methods"() {
    class Counter {
      #n = 0; step = 2;
      add = () => this.#n += this.step;
      constructor() { this.read = this.read.bind(this); this.reset = this.#reset.bind(this); }
      read() { return this.#n; }
      #reset() { this.#n = 1; }
    }
    const [{ add, read, reset }, other] = [new Counter(), new Counter()];
    return () => [add(), read(), other.read(), reset(), read(), add.name];
  },
  "closures that share a variable and use private names"() {
    class Gauge {
      #level = 0;
      constructor() { let turns = 0; this.turn = () => this.#level += ++turns; this.read = () => [this.#level, { turns }]; }
    }
    const [a, b] = [new Gauge(), new Gauge()];
    return () => [a.turn(), a.read(), b.read()];
  },
  "fields named by a registered symbol or a member"() {
    const keys = { id: Symbol("id") };
    class Marked { [Symbol.for("mark")] = 1; [keys.id] = 2; static keys = () => keys; }
    return () => [new Marked()[Symbol.for("mark")], new Marked()[keys.id]];
  },
  "computed members"() {
    let evaluated = 0;
    const key = (name) => (evaluated++, name);
    class Odd {
      [FIELD] = 1;
      first() {}
      [key("a")]() { return 1; }
      get [key("b")]() { return this[FIELD]; }
      last() {}
      static [key("c")] = 3;
      *[Symbol.iterator]() { yield 4; }
    }
    return () => [new Odd().a(), new Odd().b, Odd.c, [...new Odd()], evaluated, shape(Odd.prototype), Odd.prototype.a.name];
  },
  "unusual class bodies"() {
    class Named { static name = "Other"; static length = 4; static get x() { return this._x; } static set x(v) { this._x = v; } static async *all() { yield 1; } get a() { return 1; } set a(v) {} static #m() { return 2; } static m() { return Named.#m(); } }
    class Bare extends null {}
    class Abstract { constructor() { if (new.target === Abstract) throw new TypeError(); } static [Symbol.hasInstance](v) { return v === 1; } }
    class Terse { #a = 1
      b = this.#a
      static c = [1]
      static d }
    const Anonymous = (() => class { static name() { return "method"; } })();
    Named.x = 3;
    return () => [Named.name, Named.length, Named.x++, Named.m(), new Named().a, Object.getPrototypeOf(Bare.prototype), attempt(() => new Abstract()), 1 instanceof Abstract, new Terse().b, shape(Terse), Anonymous.name()];
  },
  "a method that was copied from a twin class"() {
    const make = (n) => class { m() { return n; } };
    const [A, B] = [make(1), make(2)];
    A.prototype.m = B.prototype.m;
    return () => new A().m();
  },
  mixins() {
    let applied = 0;
    const loud = (Base) => (applied++, class extends Base { say() { return super.say() + "!"; } });
    class Voice extends loud(loud(class { say() { return "hi"; } })) {}
    return () => [new Voice().say(), applied];
  },
  "a patched prototype"() {
    class Base { m() { return "base"; } }
    class Patched extends Base { m() { return super.m() + "+"; } gone() {} }
    const original = Patched.prototype.m;
    Patched.prototype.m = function () { return `[${original.call(this)}]`; };
    delete Patched.prototype.gone;
    return () => [new Patched().m(), shape(Patched.prototype)];
  },
  "a method taken from its class"() {
    class Base { static who() { return "B"; } m() { return 1; } }
    class Child extends Base { static who() { return super.who() + "C"; } m() { return super.m() + 1; } }
    const { m } = Child.prototype, { who } = Child;
    return () => [m.call({}), who(), m === Child.prototype.m];
  },
  "subclasses of built-in types"() {
    let sets = 0;
    class Cache extends Map { #hits = 0; set(k, v) { sets++; return super.set(k, v); } get(k) { return [super.get(k), ++this.#hits]; } }
    class Stack extends Array { top() { return this.at(-1); } }
    class Day extends Date {}
    class Failure extends TypeError { #code = 7; get code() { return this.#code; } }
    const all = [new Cache([[1, 2]]), Stack.of(1, 2), new Day(5), new Failure("no")];
    return () => [all[0].get(1), sets, all[1].top(), Array.isArray(all[1]), +all[2], all[2] instanceof Day, all[3].code, all[3].message];
  },
  "a subclass of a built-in module's class"() {
    class Bus extends EventEmitter {}
    return () => new Bus().on("a", () => {}).listenerCount("a");
  },
  "state in a WeakMap"() {
    const state = new WeakMap(), marked = new WeakSet();
    class Box { constructor(v) { state.set(this, { v }); marked.add(this); } take() { return state.get(this).v++; } }
    const box = new Box(1);
    return () => [box.take(), marked.has(box), marked.has(state)];
  },
  "a frozen class with an instance"() {
    class Base {}
    class Fixed extends Base { #n = 1; n() { return this.#n++; } }
    const made = Object.freeze(new Fixed());
    Object.freeze(Fixed), Object.freeze(Fixed.prototype);
    return () => [made.n(), Object.isFrozen(made), Object.isFrozen(Fixed), Object.isFrozen(Fixed.prototype)];
  },
};

export const values = {
  "cycles and identity"() {
    const a = { list: [] }, map = new Map([[a, a]]);
    a.list.push(a, map, new Set([a]));
    return () => [a.list[0] === a, map.get(a) === a, a.list[2].has(a)];
  },
  "a very deep value"() {
    let list = null;
    for (let i = 0; i < 20000; i++) list = { next: list };
    return () => { let n = 0; for (let at = list; at; at = at.next) n++; return n; };
  },
  "data that looks like a marker": () => holding([{ $ref: "x" }, { $js: "NaN" }, { $undefined: true }, { $code: 1, $secret: "A" }, { "\n": 1, "\\": 2, 2: 0, 1: 0 }], (v) => v),
  "awkward strings and numbers": () => holding(["\ud800", "a\r\n\0 ", "\u2028", "1_0e1", "null", " x\n\n", 2 ** 70, 2 ** 53, 1e-7, -1n], (v) => v),
  "frozen, sealed and hidden"() {
    const all = [Object.freeze({ a: [1] }), Object.freeze([1]), Object.seal({ a: 1 }), Object.seal([1]), Object.preventExtensions({ a: 1 }), Object.freeze([]), Object.defineProperty({}, "h", { value: 1 })];
    return () => all.map((o) => [shape(o), Object.isExtensible(o), attempt(() => o.b = 1)]);
  },
  proxies() {
    let traps = 0;
    const count = new Proxy({}, { get: (_, trap) => (...args) => (traps++, Reflect[trap](...args)) });
    const object = new Proxy({ a: 1 }, count), fn = new Proxy((x) => x, count), child = Object.create(object);
    return () => [object.a, fn(2), child.a, traps];
  },
  symbols: () => holding([Symbol.for("a"), Symbol.iterator, Symbol()], ([a, b, c]) => [a === Symbol.for("a"), b === Symbol.iterator, c.description]),
  "boxed primitives": () => holding([new Number(-0), new String("ab"), new Boolean(false), Object(1n)], (all) => all.map((v) => [typeof v, v.valueOf(), shape(v)])),
  "binary data"() {
    const bytes = new Uint8Array(10000).fill(7), view = new DataView(bytes.buffer, 1, 4), text = Buffer.from("hello"), part = text.subarray(1, 3);
    bytes.tag = "t";
    return () => [view.setUint8(0, view.getUint8(0) + 1), bytes[1], bytes.tag, part[0]++, text.toString(), Buffer.isBuffer(text)];
  },
  "formatters and codecs"() {
    const all = [new Intl.NumberFormat("de", { style: "currency", currency: "EUR" }), new Intl.DateTimeFormat("en-GB", { dateStyle: "long", timeZone: "UTC" }), new Intl.Collator("sv", { numeric: true }), new TextEncoder(), new TextDecoder("utf-8", { ignoreBOM: true })];
    return () => [all[0].format(1234.5), all[1].format(0), all[2].compare("10", "9"), all[3].encode("é"), all[4].decode(Uint8Array.of(239, 187, 191))];
  },
  "a URL and its own query"() {
    const url = new URL("https://example.invalid/?a=1"), query = url.searchParams, headers = new Headers({ accept: "a" });
    return () => [query.append("b", "2"), url.href, headers.get("accept")];
  },
  "settled promises"() {
    const kept = Promise.resolve({ n: 1 }), broken = Promise.reject(new Error("no"));
    broken.catch(() => {});
    return async () => [(await kept).n++, await broken.catch((error) => error.message)];
  },
  errors: () => holding(new AggregateError([new RangeError("a")], "all"), (all) => [all.message, all.errors[0].name, all.errors[0] instanceof RangeError]),
  "a regular expression's match": () => holding(/(?<x>a)/d.exec("ba"), (match) => [match.index, match.groups.x, match.indices[0]]),
};
