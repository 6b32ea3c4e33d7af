export let model = "small";
export const LIMIT = 3;
export const unused = "UNUSED_EXPORT";
export function useModel(next) {
  model = next;
}
export class Registered {
  #hidden = 1;
  get hidden() { return this.#hidden; }
}
export class Open {
  constructor(n) { this.n = n; }
}
const table = new WeakMap();
export class Tabled {
  constructor() { table.set(this, 1); }
}
let ticks = 0;
export const readTicks = () => ticks;
export const makeTicker = () => () => ++ticks;
const seen = [], PRICES = { search: 2 };
const remember = (item) => seen.push(item);
export const record = (item) => remember(PRICES[item]);
export const makeReader = () => () => seen.length;
export const makePricer = () => (tool) => PRICES[tool];
const quotas = { search: { left: 3 } };
export function spend(tool) { const quota = quotas[tool]; quota.left--; }
export const makeLimiter = () => () => quotas.search.left;
export const options = { retry: { times: 1 } };
