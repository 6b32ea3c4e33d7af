/** Turns saved source back into functions and classes. */
import type { AnyFunction } from "../../lib/codec/serializer.ts";
import { type FunctionEntry, LOADER } from "./format.ts";
import { origins, type Variable } from "./origins.ts";

/** What saved source may use. Only the classes and calls that saving rewrote do. */
interface Loader {
  readonly shared: object;
  readonly initial: readonly unknown[];
  /** While true, a class's constructor and field initialisers do nothing. */
  blank: boolean;
  /** Evaluates code within the class body, where its private names exist. */
  inside?: (code: string) => AnyFunction;
  open(inside: (code: string) => AnyFunction): void;
  /** Hides a shared variable's holder, which a direct call would receive as `this`. */
  plain<T>(value: T): T;
  /** Takes the place of `import()`. */
  imported(module: object): Promise<object>;
}

export interface Evaluated {
  readonly fn: AnyFunction;
  /** The object whose prototype `super` reads. */
  readonly home: object;
  /** Assigns each capture, in the entry's order. */
  readonly setters: readonly ((value: unknown) => void)[];
  readonly loader: Loader;
  /** Compiled on first use, by private name. */
  readonly privateSetters: Record<string, AnyFunction>;
}

export interface Surroundings {
  readonly variables: ReadonlyMap<string, Variable>;
  /** The captures that must have their real value from the start. */
  readonly early: ReadonlyMap<string, unknown>;
  readonly this: unknown;
  readonly inside: Evaluated | undefined;
}

/** Stands in for a value that may not exist yet. It is a class, so that `extends` accepts it. */
export class Placeholder {}

/** An object whose properties read and write the variables. */
export function exposeVariables(variables: ReadonlyMap<string, Variable>, writable: boolean): object {
  const holder = Object.create(null);
  for (const [name, variable] of variables) {
    const set = (value: unknown) => {
      if (variable.constant || !writable) throw new TypeError("Assignment to constant variable.");
      variable.value = value;
    };
    Object.defineProperty(holder, name, { enumerable: true, get: () => variable.value, set });
  }
  return holder;
}

/** Evaluates functions for one load. Closures from one factory are compiled once. */
export class Evaluator {
  readonly #factories = new Map<string, AnyFunction>();

  /** Runs none of the saved code: it only creates the function, with a scope of its own. */
  evaluate(entry: FunctionEntry, { variables, early, inside, this: self }: Surroundings): Evaluated {
    const names = Object.keys(entry.captures ?? {});
    const loader: Loader = {
      shared: exposeVariables(variables, true),
      initial: names.map((name) => early.has(name) ? early.get(name) : Placeholder),
      blank: false,
      open: (evaluate) => void (loader.inside = evaluate),
      plain: (value) => value,
      imported: (module) => Promise.resolve(module),
    };
    origins.scopes.set(loader.shared, variables);

    const body = factoryBody(entry, names);
    // Within a class, shared variables are already in scope. Elsewhere `with` shares them and leaves the text alone.
    const factory = inside
      ? inside.loader.inside!(`(function (${LOADER}) { "use strict"; ${body} })`)
      : this.#compile(variables.size > 0 ? `with (${LOADER}.shared) { ${body} }` : body);
    const [setters, wrapper] = factory(loader);
    const made = wrapper.make.call(self);
    const method = entry.kind === "method" && Object.getOwnPropertyDescriptor(made, Reflect.ownKeys(made)[0]!)!;
    const fn = method ? method.value ?? method.get ?? method.set : made;
    if (entry.name !== undefined) Object.defineProperty(fn, "name", { value: entry.name });
    const home = method ? made : wrapper;
    origins.functions.set(fn, { this: self, home, inside: inside?.fn });
    return { fn, home, setters, loader, privateSetters: {} };
  }

  #compile(body: string): AnyFunction {
    let factory = this.#factories.get(body);
    if (!factory) this.#factories.set(body, factory = new Function(LOADER, body) as AnyFunction);
    return factory;
  }
}

function factoryBody({ kind, source, sloppy }: FunctionEntry, names: readonly string[]): string {
  const locals = names.map((name, index) => `let ${name} = ${LOADER}.initial[${index}];`).join(" ");
  const setters = names.map((name) => `(${LOADER}) => { ${name} = ${LOADER}; }`).join(", ");
  const expression = kind === "method" ? `{${source}\n}` : `${source}\n`;
  return `${locals} return [[${setters}], { make() { ${sloppy ? "" : '"use strict";'} return (${expression}); } }];`;
}

/**
 * Gives an object a class's private members, without running its constructor or field initialisers.
 * A base class makes the object itself, and so takes none.
 */
export function brand({ fn, loader }: Evaluated, object?: object): object {
  const parent = Object.getPrototypeOf(fn);
  const before = new Set(object && Reflect.ownKeys(object));
  loader.blank = true;
  try {
    if (object) {
      Object.setPrototypeOf(fn, function () {
        return object;
      });
    }
    const branded: object = Reflect.construct(fn, []);
    for (const key of Reflect.ownKeys(branded)) if (!before.has(key)) Reflect.deleteProperty(branded, key);
    return branded;
  } finally {
    loader.blank = false;
    Object.setPrototypeOf(fn, parent);
  }
}

export function setPrivate(
  { loader, privateSetters }: Evaluated,
  object: object,
  [name, value]: [string, unknown],
): void {
  const set = privateSetters[name] ??= loader.inside!(`(object, value) => { object.${name} = value; }`);
  set(object, value);
}
