/** How an outline describes a function: by its name, and a digest of its code. */
import { origins } from "../../../serializers/bundled/origins.ts";
import { isGranted } from "../../../serializers/inspector/runtime.ts";
import { cached } from "../../base/mapping.ts";
import type { AnyFunction } from "../../codec/serializer.ts";
import { digestOfCode, mayBeRewritten, version1Digest, VERSION_1_DIGEST_LENGTH } from "./digest.ts";

/** A `~` marks a source that was laid out afresh when it was saved, which compares only with another such. */
const DESCRIPTION = /^function (.*) #(~?)([\w-]{12}|[\w-]{16}|unknown)$/s;
const UNKNOWN = "unknown";

/** What each bound function was made from, once `readBound` has looked. */
const bindings = new WeakMap<object, { readonly target: AnyFunction; readonly args: readonly unknown[] }>();
const digests = new WeakMap<object, string>();

const sourceOf = (fn: object): string => Function.prototype.toString.call(fn);

export function isUnreadBound(value: unknown): value is AnyFunction {
  return typeof value === "function" && !bindings.has(value) && sourceOf(value) === "function () { [native code] }";
}

/** Only the inspector sees into a bound function. Where that is not allowed, it is known by its name alone. */
export async function readBound(functions: readonly AnyFunction[]): Promise<void> {
  if (functions.length === 0 || !isGranted({ name: "sys" })) return;
  const inspector = new (await import("../../../serializers/inspector/session.ts")).Inspector();
  const inner: unknown[] = [];
  try {
    for (const [index, { slots }] of (await inspector.inspect(functions)).entries()) {
      const [target, args] = [slots.get("[[TargetFunction]]") as AnyFunction, slots.get("[[BoundArgs]]") as unknown[]];
      // A proxy has the same text.
      if (!target) continue;
      bindings.set(functions[index]!, { target, args });
      inner.push(target, ...args);
    }
  } finally {
    inspector.close();
  }
  await readBound(inner.filter(isUnreadBound));
}

function digestOf(fn: AnyFunction): string {
  if (isUnreadBound(fn)) return UNKNOWN;
  return cached(digests, fn, () => {
    const bound = bindings.get(fn);
    const source = sourceOf(fn);
    if (!bound) {
      if (origins.functions.has(fn) && mayBeRewritten(source)) return UNKNOWN;
      return (origins.formatted.has(fn) ? "~" : "") + digestOfCode(source);
    }
    const inner = [bound.target, ...bound.args].filter((it) => typeof it === "function").map((it) =>
      digestOf(it as never)
    );
    if (inner.includes(UNKNOWN)) return UNKNOWN;
    // A bound object is state, as a captured one is.
    const values = bound.args.map((it) => Object(it) === it ? "" : `${typeof it} ${String(it)}`);
    return (inner.some((it) => it[0] === "~") ? "~" : "") + digestOfCode("", [...inner, ...values]);
  });
}

export function describeFunction(fn: AnyFunction): string {
  return `function ${fn.name} #${digestOf(fn)}`;
}

/**
 * How a function differs from the one that was described, if it does. `live` has the functions that are described as
 * `after`.
 */
export function functionChange(
  before: string,
  after: string,
  live: readonly AnyFunction[],
): "name" | "code" | undefined {
  const [[, name, layout, digest] = [], [, newName, newLayout, newDigest] = []] = [before, after].map((text) =>
    DESCRIPTION.exec(text) ?? undefined
  );
  if (name === undefined || name !== newName) return "name";
  if (digest === UNKNOWN || newDigest === UNKNOWN || layout !== newLayout) return undefined;
  const isOld = digest!.length === VERSION_1_DIGEST_LENGTH;
  return (isOld ? live.some((fn) => version1Digest(sourceOf(fn)) === digest) : digest === newDigest)
    ? undefined
    : "code";
}
