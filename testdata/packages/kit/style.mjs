let zone = "UTC", active;
const plugins = new Map(), patterns = new Map(), listeners = new Set();
export const startedAt = { time: Date.now() + Math.random() };
export const defaults = { indent: 2, marks: ["*"], old: true };

export class Text {
  static get zone() { return zone; }
  static set zone(next) { zone = next; }
  constructor(text) { this.text = text; }
  show() { return this.text; }
}
class Theme {
  #colour = "black";
  paint(colour) { this.#colour = colour; }
  get colour() { return this.#colour; }
}
export const theme = new Theme();
export function configure(options) { active = { ...active, ...options }; return defaults; }
export function use(name, plugin) { if (!plugins.has(name)) plugins.set(name, plugin); }
export const listen = (listener) => void listeners.add(listener);
function patternOf(word) {
  let pattern = patterns.get(word);
  if (!pattern) patterns.set(word, pattern = new RegExp(word));
  return pattern;
}
export const has = (text, word) => patternOf(word).test(text);
export const report = () => [zone, active, [...plugins].map(([name, plugin]) => plugin(name)), [...listeners].map((fn) => fn())];
export const table = { widths: new Uint16Array(2), link: new URL("https://a.invalid/") };
const getGlobal = () => globalThis;
export const notes = () => getGlobal().styleNotes ??= new Map();
