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
