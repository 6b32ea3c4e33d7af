/** Compares what two systems made of one input, and accounts for the differences that are on purpose. */
import assert from "node:assert/strict";
import { readFileSync } from "node:fs";

const MANUAL = readFileSync(new URL("../../docs/coming-from.md", import.meta.url), "utf8").replace(/\s+/g, " ");

/** Returns the name of a difference that is on purpose. The manual must list it in those words. */
export function onPurpose(name) {
  assert.ok(MANUAL.includes(name), `docs/coming-from.md must list: ${name}`);
  return name;
}

/** Each place where two JSON values differ. */
export function differencesOf(first, second, path = []) {
  if (![first, second].every((it) => it !== null && typeof it === "object")) {
    return first === second ? [] : [{ path, key: path.at(-1), first, second }];
  }
  const own = (holder, key) => Object.hasOwn(holder, key) ? holder[key] : undefined;
  return [...new Set([...Object.keys(first), ...Object.keys(second)])]
    .flatMap((key) => differencesOf(own(first, key), own(second, key), [...path, key]));
}

/** Takes a test for each difference that is on purpose, by its name. */
export function allowing(allowed) {
  const unmet = new Set(Object.keys(allowed).map(onPurpose));
  return {
    assertSame(first, second, context) {
      const faults = differencesOf(first, second).filter((difference) => {
        const name = Object.keys(allowed).find((name) => allowed[name](difference));
        unmet.delete(name);
        return name === undefined;
      });
      assert.deepEqual(faults, [], `${Deno.inspect(faults)}\nin\n${context}`);
    },
    /** A difference that no input shows is either gone or untested. */
    assertAllMet: () => assert.deepEqual([...unmet], []),
  };
}

/** The seed and the number of generated inputs. `SEED=7 INPUTS=2000 deno task test:peers` tries others. */
export function sampling(numRuns) {
  return { seed: Number(Deno.env.get("SEED") ?? 1), numRuns: Number(Deno.env.get("INPUTS") ?? numRuns) };
}
