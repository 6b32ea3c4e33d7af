import assert from "node:assert/strict";
import * as fc from "fast-check";
import { bypassTest, reachTest } from "./reach.ts";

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

Deno.test("bypassTest() agrees with a search that leaves out each checkpoint in turn", () => {
  const wiring = fc.array(fc.array(node, { maxLength: 3 }), { minLength: 7, maxLength: 7 });
  fc.assert(
    fc.property(
      wiring,
      fc.uniqueArray(node, { maxLength: 2 }),
      fc.uniqueArray(node),
      (targets, entries, checkpoints) => {
        const links = new Map(targets.map((names, index) => ["abcdefg"[index]!, names]));
        const behinds = checkpoints.map((name) => {
          const elsewhere = new Set([name, ...reachableFrom(entries, (at) => at === name ? [] : links.get(at)!)]);
          const onward = (at: string) => links.get(at)!.filter((to) => !elsewhere.has(to));
          return new Set(reachableFrom(onward(name), onward));
        });
        const bypasses = bypassTest(entries, links, new Set(checkpoints));
        for (const from of links.keys()) {
          for (const to of links.keys()) {
            assert.equal(bypasses(from, to), behinds.some((behind) => behind.has(to) && !behind.has(from)));
          }
        }
      },
    ),
    { seed: 1, numRuns: 3000 },
  );
});
