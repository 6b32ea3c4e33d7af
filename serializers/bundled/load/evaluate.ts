/** Turns saved source back into functions and classes. */
import type { AnyFunction } from "../../../lib/codec/serializer.ts";
import { getOrCreate } from "../../collections.ts";
import { COPIED_PACKAGE, IMPORTED_PACKAGE } from "../../inspector/authors.ts";
import { withParentGiving } from "../packages/private_fields.ts";
import { type FunctionEntry, LOADER } from "../format.ts";
import { type FunctionContext, origins, type Variable } from "../origins.ts";
import { notFound } from "./require.ts";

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
  /** Takes the place of `import()`. A string is the name of a package that was not installed. */
  imported(module: object | string): Promise<object>;
}

export interface Evaluated {
  readonly fn: AnyFunction;
  readonly context: FunctionContext;
  /** Assigns each capture, in the entry's order. */
  readonly setters: readonly ((value: unknown) => void)[];
  readonly loader: Loader;
}

/** A class whose private fields can be given to an object. */
export interface PrivateAccess {
  /** Adds the class's private members to an object. A base class makes the object itself, and so takes none. */
  brand(object: object): object;
  /** Evaluates code where the class's private names exist. */
  evaluate(code: string): unknown;
}

export interface Environment {
  readonly variables: ReadonlyMap<string, Variable>;
  /** The captures that must have their real value from the start. */
  readonly early: ReadonlyMap<string, unknown>;
  readonly this: unknown;
  readonly inside: (PrivateAccess & { readonly fn: object }) | undefined;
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

/** Makes `super` follow the prototype of `home`, wherever that is moved later. */
export function setHome(context: FunctionContext, home: object): void {
  const forward: ProxyHandler<object> = {
    get: (_, key, receiver) => Reflect.get(Object.getPrototypeOf(home), key, receiver),
    set: (_, key, value, receiver) => Reflect.set(Object.getPrototypeOf(home), key, value, receiver),
  };
  Object.setPrototypeOf(context.home, new Proxy({}, forward));
  context.home = home;
}

/** Evaluates functions for one load. Closures from one factory are compiled once. */
export class Evaluator {
  readonly #factories = new Map<string, AnyFunction>();
  readonly #copied: ReadonlySet<string>;

  /** `copied` has the packages that the file holds, as `name@version`. */
  constructor(copied: ReadonlySet<string>) {
    this.#copied = copied;
  }

  /** Runs none of the saved code: it only creates the function, with a scope of its own. */
  evaluate(entry: FunctionEntry, { variables, early, inside, this: self }: Environment): Evaluated {
    const names = Object.keys(entry.captures ?? {});
    const loader: Loader = {
      shared: exposeVariables(variables, true),
      initial: names.map((name) => early.has(name) ? early.get(name) : Placeholder),
      blank: false,
      open: (evaluate) => void (loader.inside = evaluate),
      plain: (value) => value,
      imported: (module) =>
        typeof module === "string" ? Promise.reject(notFound(module, "ERR_")) : Promise.resolve(module),
    };
    origins.scopes.set(loader.shared, variables);

    const body = factoryBody(entry, names);
    // Stack traces, and a later save, then know the package.
    const kind = this.#copied.has(entry.package!) ? COPIED_PACKAGE : IMPORTED_PACKAGE;
    const url = entry.package === undefined ? "" : `\n//# sourceURL=${kind}${entry.package}`;
    // `with` shares variables and leaves the text alone. It is not allowed within a class, so there the text changes.
    const factory = inside
      ? inside.evaluate(`(function (${LOADER}) { "use strict"; ${body} })${url}`) as AnyFunction
      : this.#compile((variables.size > 0 ? `with (${LOADER}.shared) { ${body} }` : body) + url);
    const [setters, wrapper] = factory(loader);
    const made = wrapper.make.call(self);
    const method = entry.kind === "method" && Object.getOwnPropertyDescriptor(made, Reflect.ownKeys(made)[0]!)!;
    const fn = method ? method.value ?? method.get ?? method.set : made;
    if (entry.name !== undefined) Object.defineProperty(fn, "name", { value: entry.name });
    const context = { this: self, home: method ? made : wrapper, inside: inside?.fn, globals: new Map() };
    origins.functions.set(fn, context);
    return { fn, context, setters, loader };
  }

  #compile(body: string): AnyFunction {
    return getOrCreate(this.#factories, body, () => new Function(LOADER, body) as AnyFunction);
  }
}

function factoryBody({ kind, source, sloppy }: FunctionEntry, names: readonly string[]): string {
  const locals = names.map((name, index) => `let ${name} = ${LOADER}.initial[${index}];`).join(" ");
  const setters = names.map((name) => `(${LOADER}) => { ${name} = ${LOADER}; }`).join(", ");
  const expression = kind === "method" ? `{${source}\n}` : `${source}\n`;
  return `${locals} return [[${setters}], { make() { ${sloppy ? "" : '"use strict";'} return (${expression}); } }];`;
}

/** Saving rewrote the class so that it can brand an object without running its constructor or field initialisers. */
export function privateAccessTo({ fn, loader }: Evaluated, isDerived: boolean): PrivateAccess {
  return {
    evaluate: (code) => loader.inside!(code),
    brand(object) {
      loader.blank = true;
      try {
        const before = new Set(isDerived ? Reflect.ownKeys(object) : []);
        const construct = () => Reflect.construct(fn, []) as object;
        const branded = isDerived ? withParentGiving(object, fn, construct) : construct();
        for (const key of Reflect.ownKeys(branded)) if (!before.has(key)) Reflect.deleteProperty(branded, key);
        return branded;
      } finally {
        loader.blank = false;
      }
    },
  };
}
