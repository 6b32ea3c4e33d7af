/** `CASES=20000 SEED=7 deno task test lib/runner/timing_test.ts` tries more. */
import assert from "node:assert/strict";
import { isSmall, randomChain, randomGraph, runThrough } from "../../testdata/random_runs.ts";

const CASES = Number(Deno.env.get("CASES") ?? 150);
const FIRST = Number(Deno.env.get("SEED") ?? 0) * 1_000_000;

for (const [kind, random] of Object.entries({ graph: randomGraph, chain: randomChain })) {
  Deno.test(`timing, workers and pauses change nothing in the run of a random ${kind}`, async () => {
    const ends = { done: 0, failed: 0, paused: 0, steps: 0 };
    for (let seed = FIRST; seed < FIRST + CASES; seed++) {
      const build = (world) => random(seed, world);
      if (!await isSmall(build)) continue;
      const calm = await runThrough(build);
      ends.done += Number(calm.end.status === "done");
      ends.failed += Number(calm.stops.some(({ status }) => status === "failed"));
      ends.paused += Number(calm.stops[0].status === "paused");
      ends.steps += calm.end.steps.length;
      for (const timing of [1, 2]) {
        const { stops, seen } = await runThrough(build, { seed: seed * 5 + timing });
        assert.deepEqual({ seed, stops, seen }, { seed, stops: calm.stops, seen: calm.seen });
      }
      // A chain's steps read the history without a step that has failed, so it matters how soon that is mended.
      if (kind === "chain" && calm.stops.some(({ status }) => status === "failed")) continue;
      for (const answering of ["live", "any"]) {
        const { end, seen } = await runThrough(build, { seed: seed * 5 + 3, answering });
        assert.deepEqual({ seed, answering, end, seen }, { seed, answering, end: calm.end, seen: calm.seen });
      }
    }
    const { done, failed, paused, steps } = ends;
    assert.ok(done > CASES / 2 && failed > CASES / 50 && paused > CASES / 4 && steps > CASES * 6, JSON.stringify(ends));
  });
}
