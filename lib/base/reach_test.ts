import assert from "node:assert/strict";
import * as fc from "fast-check";
import { immediateDominators, postOrder, reachTest, reversed } from "./reach.ts";

/** The plain search that the algorithms are compared with. */
function reachableFrom(starts: readonly string[], next: (node: string) => readonly string[]): Set<string> {
  const reached = new Set(starts);
  for (const node of reached) for (const target of next(node)) reached.add(target);
  return reached;
}

const node = fc.constantFrom(..."abcdefg");

Deno.test("reachTest() agrees with a plain search", () => {
  fc.assert(
    fc.property(fc.dictionary(node, fc.array(node, { maxLength: 3 })), (wiring) => {
      const links = new Map(Object.entries(wiring));
      const next = (name: string) => links.get(name) ?? [];
      const leadsTo = reachTest(links);
      for (const from of "abcdefg") {
        for (const to of links.keys()) assert.equal(leadsTo(from, to), [...reachableFrom([from], next)].includes(to));
      }
    }),
    { seed: 1, numRuns: 500 },
  );
});

Deno.test("immediateDominators() agrees with a search that leaves out each node in turn", () => {
  const wiring = fc.array(fc.array(node, { maxLength: 3 }), { minLength: 7, maxLength: 7 });
  fc.assert(
    fc.property(wiring, fc.uniqueArray(node, { maxLength: 2 }), (targets, entries) => {
      const links = new Map(targets.map((names, index) => ["abcdefg"[index]!, names]));
      const order = postOrder(entries, links).reverse();
      const found = immediateDominators(new Set(entries), order, reversed(order, links));
      for (const name of order) {
        const isAvoidable = (other) => reachableFrom(entries, (at) => at === other ? [] : links.get(at)!).has(name);
        assert.equal(found.get(name), order.findLast((other) => !isAvoidable(other)));
      }
    }),
    { seed: 1, numRuns: 3000 },
  );
});
