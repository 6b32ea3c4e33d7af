/** Describes an object by a call that rebuilds it. */
import { isDeepStrictEqual } from "node:util";
import { messageOf } from "../../../lib/base/issues.ts";
import { origins, type Reduction } from "../origins.ts";
import type { Problem } from "../syntax/tree.ts";
import { A_KEY, part, property, type ValueNode } from "./graph.ts";
import type { Pass } from "./pass.ts";
import { describeProperty } from "./properties.ts";
import { isOwnRegistry, isZod, reduceZod, type ZodReduction } from "./zod.ts";

/** Whether a plain object or a function is worth showing to {@linkcode describeReduced}. */
export function mayBeReduced({ reducers, codec }: Pass, value: object): boolean {
  return reducers.length > 0 || origins.reductions.has(value) || codec.recipeFor(value) !== undefined;
}

/** False when no reducer knows the object. */
export async function describeReduced(pass: Pass, node: ValueNode): Promise<boolean> {
  const { graph, reducers } = pass;
  const value = node.value as object;
  if (!pass.zod.keepsParents && typeof value === "object" && isOwnRegistry(value)) {
    pass.zod.keepsParents = true;
    pass.program.scripts.restarts++;
  }
  let reduction: ZodReduction | Problem | undefined;
  try {
    for (const reduce of reducers) reduction ??= reduce(value);
    reduction ??= pass.codec.recipeFor(value);
    if (reduction && "problem" in reduction) {
      node.refuse(reduction);
      return true;
    }
    reduction ??= isZod(value) ? await reduceZod(pass, value) : await earlierReduction(pass, value);
    if (reduction && typeof reduction.rebuild !== "function") throw new Error("A reducer must give { rebuild, args }");
  } catch (error) {
    node.refuse({ problem: `could not be reduced (${messageOf(error)})`, fix: "Pass a reducer that knows it" });
    return true;
  }
  if (!reduction) return false;
  const { rebuild, args = [], late = [], added } = reduction;
  node.entry = {
    kind: "reduced",
    rebuild: graph.link(node, rebuild, part("its rebuild function")),
    args: args.map((arg) => graph.link(node, arg, part(""))),
    ...late.length > 0 ? { late: late.map((object) => graph.link(node, object, part(""))) } : {},
  };
  for (const [key, descriptor] of added ?? []) {
    const step = { ...property(key), deferred: true };
    (node.entry.properties ??= []).push({
      key: graph.link(node, key, A_KEY),
      ...describeProperty(graph, node, { descriptor, step }),
    });
  }
  return true;
}

/** The call that made a loaded object, if it would still make the same one. */
async function earlierReduction({ program }: Pass, value: object): Promise<Reduction | undefined> {
  const reduction = origins.reductions.get(value);
  if (!reduction) return undefined;
  const fresh = reduction.rebuild(...reduction.args ?? []);
  const [now, then] = await program.inspector.inspect([value, fresh]);
  // One that has changed is copied like any other object.
  return isDeepStrictEqual([value, now!.privateFields], [fresh, then!.privateFields]) ? reduction : undefined;
}
