/** The values that a save has reached, and how each leads to the next. */
import type { Entry, Value } from "../format.ts";
import type { Package } from "../packages/resolve.ts";
import { isObject } from "../reflect.ts";
import { IMPORT_META } from "../syntax/functions.ts";
import type { Problem } from "../syntax/tree.ts";
import type { CaptureScanner, Suspicion } from "./secrets.ts";

/** One link in the chain from a setting to a value. A `part` is anything that has no name in the code. */
export interface Step {
  readonly kind: "variable" | "property" | "item" | "part";
  readonly name: string | number;
  /** The value is read only later, so it need not exist when its holder is rebuilt. */
  readonly deferred?: boolean;
  /** It leads from one object to what all objects of its kind share: a class, or a variable of a whole module. */
  readonly common?: boolean;
}

export interface Refusal extends Problem {
  /** Leads from the node to the primitive at fault. */
  readonly step?: Step | undefined;
  /** `unnamed`: a wider search may still find the value a name. `code`: the fault is in a function's source. */
  readonly cause?: "unnamed" | "code" | "secret" | "file" | "patch" | "shared";
  /** How to allow it, if it is a false alarm. */
  readonly override?: string | undefined;
}

export function part(name: string): Step {
  return { kind: "part", name };
}

export function property(key: string | symbol): Step {
  return { kind: "property", name: typeof key === "symbol" ? `[${key.toString()}]` : key };
}

export function variable(name: string): Step {
  return { kind: "variable", name, deferred: true };
}

export const ITS_CLASS: Step = { kind: "part", name: "its class", common: true };
export const ITS_PROTOTYPE: Step = { kind: "part", name: "its prototype", common: true };

/** An object, function or symbol, or a shared variable. */
export class ValueNode {
  readonly value: unknown;
  /** How many nodes were made before it. */
  readonly order: number;
  entry: Entry<ValueNode> | undefined;
  refusal: Refusal | undefined;
  edges: { readonly step: Step; readonly to: ValueNode }[] = [];
  /** Its texts that may be secrets. Whether they are depends on who holds the node. */
  suspicions: (Suspicion & { readonly step: Step })[] | undefined;
  /** The package that wrote the function, or the object's class. */
  package: Package | undefined;
  /** Whether it has been queued for a visit, or described by its owner. */
  seen = false;
  /** Described by the function or class that owns it, so it needs no visit. */
  claimed = false;
  /** Whether it was reached as the prototype of something. */
  isPrototype = false;
  /** The nearest name that leads to it, by which a secret is recognised. */
  label: string | undefined;

  constructor(value: unknown, order: number) {
    this.value = value;
    this.order = order;
  }

  /** Whether it is a function of the project's whose source is saved. */
  get isProjectCode(): boolean {
    return this.package === undefined && this.entry !== undefined && "source" in this.entry;
  }

  refuse(refusal: Refusal): void {
    this.refusal ??= refusal;
  }

  /** Forgets what an earlier look found. */
  reset(): void {
    this.entry = this.refusal = this.suspicions = undefined;
    this.edges = [];
  }
}

/** Every node that the roots reach, nearest first, without going beyond those that `isEnd` picks. */
export function reachable(roots: Iterable<ValueNode>, isEnd?: (node: ValueNode) => boolean): Set<ValueNode> {
  const nodes = new Set(roots);
  for (const node of nodes) if (!isEnd?.(node)) { for (const { to } of node.edges) nodes.add(to); }
  return nodes;
}

export class ValueGraph {
  readonly secrets: CaptureScanner;
  readonly nodes: Map<unknown, ValueNode> = new Map();
  #queue: ValueNode[] = [];

  constructor(secrets: CaptureScanner) {
    this.secrets = secrets;
  }

  /** The node of a value, which is not visited unless something links to it. */
  nodeOf(value: unknown): ValueNode {
    let node = this.nodes.get(value);
    if (!node) this.nodes.set(value, node = new ValueNode(value, this.nodes.size));
    return node;
  }

  /** The node of a value that must be visited. */
  reach(value: unknown): ValueNode {
    const node = this.nodeOf(value);
    if (!node.seen) this.#queue.push(node);
    node.seen = true;
    return node;
  }

  /** The node of a value that its owner describes. */
  claim(value: unknown): ValueNode {
    const node = this.nodeOf(value);
    node.reset();
    node.seen = node.claimed = true;
    return node;
  }

  get isIdle(): boolean {
    return this.#queue.length === 0;
  }

  /** The nodes that have been reached since the last call. */
  takeWave(): ValueNode[] {
    const wave = this.#queue;
    this.#queue = [];
    return wave;
  }

  /** The functions and instances that have been reached, and the plain objects that hold a function. */
  objectsWithCode(): object[] {
    const hasCode = ({ entry, edges }: ValueNode) =>
      entry?.kind !== "data" || edges.some(({ to }) => typeof to.value === "function");
    return [...this.nodes.values()].filter(hasCode).map(({ value }) => value).filter(isObject);
  }

  /** Records that `from` holds `value`, and gives what to store for it. */
  link(from: ValueNode, value: unknown, step: Step): Value<ValueNode> {
    if (isObject(value) || typeof value === "symbol") return this.linkObject(from, value, step);
    switch (typeof value) {
      case "string":
        this.checkText(from, value, step);
        return value;
      case "number":
        if (Object.is(value, -0)) return { $js: "-0" };
        return Number.isFinite(value) ? value : { $js: String(value) };
      case "bigint":
        return { $js: `${value}n` };
      case "undefined":
        return { $js: "undefined" };
      default:
        return value as boolean | null;
    }
  }

  linkObject(from: ValueNode, value: WeakKey, step: Step): ValueNode {
    const to = this.reach(value);
    const name = nameIn(step);
    // Only data passes its name on: a function called `getToken` does not make secrets of all that it captures.
    const inherits = name === undefined || (step.kind === "property" && this.secrets.isSecretName(from.label ?? ""));
    if (typeof value !== "function") to.label ??= inherits ? from.label : name;
    to.isPrototype ||= step === ITS_PROTOTYPE || (name === "prototype" && typeof from.value === "function");
    from.edges.push({ step, to });
    return to;
  }

  /** Notes it if the text may hold a secret or a path. */
  checkText(from: ValueNode, text: string, step: Step): void {
    const name = nameIn(step);
    const place = name === undefined
      ? { name: from.label, isItem: true }
      : { name, within: step.kind === "property" ? from.label : undefined };
    this.#suspect(from, this.secrets.suspicion(text, place), step);
    // A function that reads `import.meta` asks for its paths.
    const path = from.label === IMPORT_META ? undefined : this.secrets.pathRefusal(text, name ?? from.label);
    if (path) from.refuse({ ...path, step });
  }

  /** The same for a key or a source, which is not judged by the name of what holds it. */
  checkKey(from: ValueNode, key: string, step: Step = A_KEY, within = from.label): void {
    this.#suspect(from, this.secrets.suspicion(key, { allowedAs: within }), step);
  }

  #suspect(from: ValueNode, suspicion: Suspicion | undefined, step: Step): void {
    if (suspicion) (from.suspicions ??= []).push({ ...suspicion, step });
  }
}

export const A_KEY: Step = part("a key");

function nameIn(step: Step): string | undefined {
  return step.kind === "variable" || step.kind === "property" ? String(step.name) : undefined;
}
