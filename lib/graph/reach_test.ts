import assert from "node:assert/strict";
import * as fc from "fast-check";
import { reachedFrom, reachTest } from "./reach.ts";

const node = fc.constantFrom(..."abcdefg");

Deno.test("the test of reach agrees with a plain search", () => {
  fc.assert(
    fc.property(fc.dictionary(node, fc.array(node, { maxLength: 3 })), (wiring) => {
      const links = new Map(Object.entries(wiring));
      const next = (name: string) => links.get(name) ?? [];
      const leadsTo = reachTest(links, next);
      for (const from of "abcdefg") {
        for (const to of links.keys()) assert.equal(leadsTo(from, to), [...reachedFrom([from], next)].includes(to));
      }
    }),
    { seed: 1, numRuns: 500 },
  );
});
