/** The values that a save has reached, and how each leads to the next. */
import { type Entry, isObject, type Value } from "../format.ts";
import { IMPORT_META } from "../syntax/functions.ts";
import { isSecretName, type SecretScanner } from "./secrets.ts";

/** One link in the chain from a setting to a value. A `part` is anything that has no name in the code. */
export interface Step {
  readonly kind: "variable" | "property" | "item" | "part";
  readonly name: string | number;
  /** The value is read only later, so it need not exist when its holder is rebuilt. */
  readonly deferred?: boolean;
}

export interface Refusal {
  /** Completes a sentence whose subject is the value, and gives the fix. */
  readonly reason: string;
  /** Leads from the node to the primitive at fault. */
  readonly step?: Step | undefined;
  /** A wider search for exports may still name the value. */
  readonly unnamed?: boolean;
}

export function part(name: string): Step {
  return { kind: "part", name };
}

export function property(key: string | symbol): Step {
  return { kind: "property", name: typeof key === "symbol" ? `[${key.toString()}]` : key };
}

/** An object, function or symbol, or a shared variable. */
export class Node {
  entry: Entry<Node> | undefined;
  refusal: Refusal | undefined;
  edges: { readonly step: Step; readonly to: Node }[] = [];
  /** Whether it has been queued for a visit, or described by its owner. */
  seen = false;
  /** Described by the function or class that owns it, so it needs no visit. */
  claimed = false;
  /** The nearest name that leads to it, by which a secret is recognised. */
  label: string | undefined;

  constructor(readonly value: unknown, readonly order: number) {}

  refuse(reason: string, more: Omit<Refusal, "reason"> = {}): void {
    this.refusal ??= { reason, ...more };
  }

  /** Forgets what an earlier look found. */
  reset(): void {
    this.entry = this.refusal = undefined;
    this.edges = [];
  }
}

export class ValueGraph {
  readonly nodes: Map<unknown, Node> = new Map();
  #queue: Node[] = [];

  constructor(readonly secrets: SecretScanner) {}

  /** The node of a value, which is not visited unless something links to it. */
  nodeOf(value: unknown): Node {
    let node = this.nodes.get(value);
    if (!node) this.nodes.set(value, node = new Node(value, this.nodes.size));
    return node;
  }

  /** The node of a value that must be visited. */
  reach(value: unknown): Node {
    const node = this.nodeOf(value);
    if (!node.seen) this.#queue.push(node);
    node.seen = true;
    return node;
  }

  /** The node of a value that its owner describes. */
  claim(value: unknown): Node {
    const node = this.nodeOf(value);
    node.reset();
    node.seen = node.claimed = true;
    return node;
  }

  get isIdle(): boolean {
    return this.#queue.length === 0;
  }

  /** The nodes that have been reached since the last call. */
  takeWave(): Node[] {
    const wave = this.#queue;
    this.#queue = [];
    return wave;
  }

  /** Records that `from` holds `value`, and gives what to store for it. */
  link(from: Node, value: unknown, step: Step): Value<Node> {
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

  linkObject(from: Node, value: WeakKey, step: Step): Node {
    const to = this.reach(value);
    const name = nameIn(step);
    // Only data passes its name on: a function called `getToken` does not make secrets of all that it captures.
    const inherits = name === undefined || (step.kind === "property" && isSecretName(from.label ?? ""));
    if (typeof value !== "function") to.label ??= inherits ? from.label : name;
    from.edges.push({ step, to });
    return to;
  }

  /** Refuses `from` if the text holds a secret. */
  checkText(from: Node, text: string, step: Step): void {
    const name = nameIn(step);
    const reason = name === undefined
      ? this.secrets.refusal(text, from.label)
      : this.secrets.refusal(text, name, step.kind === "property" ? from.label : undefined);
    // A function that reads `import.meta` asks for its paths.
    const refusal = reason ??
      (from.label === IMPORT_META ? undefined : this.secrets.pathRefusal(text, name ?? from.label));
    if (refusal) from.refuse(refusal, { step });
  }

  /** The same for a key, which is not judged by the name of what holds it. */
  checkKey(from: Node, key: string): void {
    const reason = this.secrets.refusal(
      key,
      undefined,
      from.label && !isSecretName(from.label) ? from.label : undefined,
    );
    if (reason) from.refuse(reason, { step: part("a key") });
  }
}

function nameIn(step: Step): string | undefined {
  return step.kind === "variable" || step.kind === "property" ? String(step.name) : undefined;
}
