// deno-lint-ignore-file no-namespace no-explicit-any require-await -- the cases are odd on purpose
// What the TypeScript compiler turns into helpers and hidden variables.
function twice(method: (n: number) => number, _: ClassMethodDecoratorContext) {
  return function (this: unknown, n: number) { return 2 * method.call(this, n); };
}
const plusOne = (_: undefined, __: ClassFieldDecoratorContext) => (value: number) => value + 1;
const tagged = <T extends new () => object>(Class: T, _: ClassDecoratorContext) => Object.assign(Class, { tag: "t" });

enum Level { Low, High }
namespace Tally {
  let total = 0;
  export const add = (n: number) => total += n;
  export const read = () => total;
}
abstract class Step {
  constructor(protected readonly id: string, private level = Level.High) {}
  describe() { return `${this.id} ${Level[this.level]}`; }
}
class Plan extends Step {}

@tagged
class Decorated {
  #base = 10;
  @plusOne size = 1;
  accessor count = 0;
  @twice add(n: number) { return this.#base + n; }
}

export const typescript = {
  "a function expression that the compiler renames"() {
    const get = (function fetch(n: number): any { return n ? () => fetch(0) : "own"; })(1);
    return () => [get(), typeof fetch];
  },
  "parameter properties and enums"() {
    const plan = new Plan("a");
    return () => [plan.describe(), new Plan("b", Level.Low).describe()];
  },
  "a namespace with private state": () => () => Tally.add(2) - Tally.read(),
  decorators() {
    const made = new Decorated();
    return () => [made.add(1), made.size, made.count++, new Decorated().size, new Decorated().add(2), (Decorated as any).tag];
  },
  "using declarations"() {
    let closed = 0;
    return async () => {
      { await using _ = { [Symbol.asyncDispose]: async () => void closed++ }; }
      return closed;
    };
  },
};
