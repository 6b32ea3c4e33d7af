/** Describes an object by a call that rebuilds it. */
import { isDeepStrictEqual, promisify } from "node:util";
import { messageOf } from "../../../lib/base/issues.ts";
import { scopesOf } from "../../inspector/session.ts";
import { origins, type Reduction } from "../origins.ts";
import type { Pass } from "./context.ts";
import { type Node, part } from "./graph.ts";
import { ownValue, textOf } from "./program.ts";
import { reduceZod } from "./zod.ts";

/** Whether a plain object or a function is worth showing to {@linkcode describeReduced}. */
export function mayBeReduced({ reducers }: Pass, value: object): boolean {
  return reducers.length > 0 || origins.reductions.has(value);
}

/** False when no reducer knows the object. */
export async function describeReduced(pass: Pass, node: Node): Promise<boolean> {
  const { graph, reducers } = pass;
  const value = node.value as object;
  let reduction: Reduction | undefined;
  try {
    for (const reduce of reducers) reduction ??= reduce(value);
    reduction ??= await earlierReduction(pass, value) ?? reduceZod(value) ?? await reducePromisified(pass, value);
    if (reduction && typeof reduction.rebuild !== "function") throw new Error("A reducer must give { rebuild, args }");
  } catch (error) {
    node.refuse(`could not be reduced: ${messageOf(error)}`);
    return true;
  }
  if (!reduction) return false;
  const { rebuild, args = [], late = [] } = reduction;
  node.entry = {
    kind: "reduced",
    rebuild: graph.link(node, rebuild, part("its rebuild function")),
    args: args.map((arg) => graph.link(node, arg, part(""))),
    ...late.length > 0 ? { late: late.map((object) => graph.link(node, object, part(""))) } : {},
  };
  return true;
}

async function reducePromisified({ program }: Pass, value: object): Promise<Reduction | undefined> {
  if (typeof value !== "function" || ownValue(value, promisify.custom) !== value) return undefined;
  if (textOf(value) !== textOf(promisify(() => {}))) return undefined;
  const original = Object.values(scopesOf(await program.internals(value))[0]!.object)
    .find((variable) => typeof variable === "function");
  return { rebuild: promisify, args: [original] };
}

/** The call that made a loaded object, if it would still make the same one. */
async function earlierReduction({ program }: Pass, value: object): Promise<Reduction | undefined> {
  const reduction = origins.reductions.get(value);
  // Schemas and the wrappers of `promisify` never change.
  if (!reduction || reduction.rebuild === promisify || reduceZod(value)) return reduction;
  const fresh = reduction.rebuild(...reduction.args ?? []);
  const [now, then] = await program.inspector.inspect([value, fresh]);
  if (isDeepStrictEqual([value, now!.privateFields], [fresh, then!.privateFields])) return reduction;
  throw new Error("It has changed since it was loaded. Pass a reducer that knows it");
}
