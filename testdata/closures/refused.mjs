// deno-lint-ignore-file constructor-super no-unreachable -- the cases are odd on purpose
// Each case is what the refusal must say, and a maker of the function.
import { createHash } from "node:crypto";
import { readFileSync } from "node:fs";
import { dirname, join } from "node:path";
import { Readable } from "node:stream";
import { fileURLToPath } from "node:url";
import sloppy from "./support/sloppy.cjs";
import strict from "./support/strict.cjs";

const holding = (value) => () => value;

export const refused = {
  "the text of a class that must be rewritten": [/^Variable Box is read as text.*String\(fn\)/, () => {
    class Box { #held = []; }
    return () => `${Box}`.length;
  }],
  "a pending promise": [/^Variable value > property jobs > item 1 is a pending promise/, () => holding({ jobs: [1, new Promise(() => {})] })],
  "a running generator": [/Variable value is a Generator/, () => holding((function* () {})())],
  "an iterator": [/is a Set Iterator/, () => holding(new Set([1]).values())],
  "a hash": [/is a Hash/, () => holding(createHash("sha256"))],
  "a stream that is an emitter": [/is a Readable/, () => holding(new Readable())],
  "a stream": [/is a ReadableStream/, () => holding(new ReadableStream())],
  "a response": [/is a Response/, () => holding(new Response(""))],
  "a signal": [/is an? AbortSignal/, () => holding(new AbortController().signal)],
  "shared memory": [/is a SharedArrayBuffer/, () => holding(new Int32Array(new SharedArrayBuffer(4)))],
  "a resizable buffer": [/is an? ArrayBuffer/, () => holding(new ArrayBuffer(1, { maxByteLength: 2 }))],
  "a subclass of an unknown type": [/is a Reply/, () => holding(new (class Reply extends Response {})())],
  "an event target with a listener": [/is an EventTarget/, () => {
    const target = new EventTarget();
    target.addEventListener("a", () => {});
    return holding(target);
  }],
  "a typed array with another type's prototype": [/is a Uint8Array/, () => holding(Object.setPrototypeOf(new Uint32Array(1), Uint8Array.prototype))],
  "a date that poses as plain data": [/whose state cannot be copied/, () => holding(Object.setPrototypeOf(new Date(), Object.prototype))],
  "super() in an arrow": [/^This value calls the super\(\) of a constructor/, () => {
    let arrow;
    new (class extends Object { constructor() { (arrow = () => super())(); } })();
    return arrow;
  }],
  "a computed require()": [/Variable require is called with a computed argument/, () => sloppy.computed],
  "the rest of a CommonJS module": [/Variable module is used for more than its exports/, () => sloppy.parent],
  "code from eval that may be strict": [/may or may not be strict/, () => strict.fromEval],
  "state that is kept for each tagged template": [/variable counts > a key is the strings of a tagged template/, () => {
    const counts = new WeakMap(), count = (strings) => counts.set(strings, (counts.get(strings) ?? 0) + 1).get(strings);
    const visit = () => count`page`;
    visit();
    return visit;
  }],
  "a promise's resolver": [/a built-in function/, () => {
    let resolver;
    new Promise((resolve) => resolver = resolve);
    return holding(resolver);
  }],
  "a decoder in mid-stream": [/is a TextDecoder/, () => {
    const decoder = new TextDecoder();
    decoder.decode(Uint8Array.of(0xc3), { stream: true });
    return holding(decoder);
  }],
  "a revoked proxy": [/revoked proxy/, () => {
    const { proxy, revoke } = Proxy.revocable({}, {});
    revoke();
    return holding(proxy);
  }],
  "the strings of a template that is saved too": [/^Variable first is the strings of a tagged template/, () => {
    const get = () => ((strings) => strings)`a${1}b`, first = get();
    return () => get() === first;
  }],
  "direct eval": [/calls eval/, () => (code) => eval(code)],
  "a computed import()": [/Write each specifier out/, () => (name) => import(`./support/${name}.mjs`)],
  "an import() for its effect": [/only to run a module/, () => async () => { await import("./support/settings.mjs"); }],
  "an import() that fails": [/^The module .\/support\/throws.mjs cannot be loaded \(Broken/, () => () => import("./support/throws.mjs")],
  "a URL beside the module": [/looks for a file beside/, () => () => readFileSync(new URL("./a.txt", import.meta.url))],
  "a path from the module's folder": [/looks for a file beside/, () => () => `${import.meta.dirname}/a.txt`],
  "a path through variables": [/looks for a file beside/, () => () => {
    const { url } = import.meta, here = dirname(fileURLToPath(url));
    return join(here, "a.txt");
  }],
  "a captured path": [/^Variable value holds a path into the project/, () => holding(join(import.meta.dirname, "a.txt"))],
  "a captured file URL": [/holds a path into the project.*\["value"\]/, () => holding(new URL("./a.txt", import.meta.url))],
  "import.meta.resolve": [/import\.meta/, () => () => import.meta.resolve("./a")],
  "a variable that is not initialised": [/Variable later .*not initialised/, () => { return () => later; let later; }],
  "the same, from a hoisted function": [/Variable later .*not initialised/, () => { return read; const later = 1; function read() { return later; } }],
  "a computed field": [/computes the name of a field/, () => class { [String(1)] = 1; }],
  "private fields stamped on another object": [/another constructor returns/, () => {
    class Stamp extends (class { constructor(o) { return o; } }) { #mark = 1; }
    return Stamp;
  }],
};
