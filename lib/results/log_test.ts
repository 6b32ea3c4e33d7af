import assert from "node:assert/strict";
import * as fc from "fast-check";
import { PackedLog } from "./log.ts";

const WORDS = Array.from({ length: 12 }, (_, word) => `${word} 😀${"abcdefghijkl"[word]} `.repeat(5 + word * 4));
const KEYS = ["a", "2", "1", "__proto__", "$shared", "$$joined", "$pairs", "$url", "$date", "items", "\\", "\n"];

/** Values that are made of few parts, so that they repeat one another in every way. */
const { value } = fc.letrec((tie) => {
  const runs = fc.array(fc.tuple(fc.nat(40), fc.nat(50)), { maxLength: 3 })
    .map((runs) => runs.flatMap(([first, length]) => Array.from({ length }, (_, at) => first + at)));
  return {
    value: fc.oneof(
      { maxDepth: 3 },
      fc.constantFrom(
        null,
        undefined,
        -0,
        NaN,
        1n,
        1e21,
        new Date(0),
        new Uint8Array(300),
        new URL("https://a.invalid"),
      ),
      runs.map((all) => all.map((at) => WORDS[at % 12] + at).join("")),
      runs.map((all) => all.map((at) => at % 3 ? { at, text: WORDS[at % 12] } : at)),
      runs.map((all) => Object.fromEntries(all.map((at) => [`key ${at}`, WORDS[at % 12]]))),
      runs.map((all) => new Map(all.map((at) => [at, WORDS[0]]))),
      fc.array(tie("value"), { maxLength: 10 }),
      fc.array(fc.tuple(fc.constantFrom(...KEYS), tie("value")), { maxLength: 3 }).map(Object.fromEntries),
    ),
  };
});

Deno.test("a log gives back what was written, when two writers take turns", () => {
  const property = fc.property(fc.array(fc.tuple(value, fc.nat(1))), (entries) => {
    const [logs, seen, texts] = [[new PackedLog(), new PackedLog()], [0, 0], []];
    for (const [value, writer] of entries) {
      for (const text of texts.slice(seen[writer])) logs[writer].read(text);
      seen[writer] = texts.push(logs[writer].write(value));
    }
    const reader = new PackedLog();
    assert.deepEqual(texts.map((text) => reader.read(text)), entries.map(([value]) => value));
    assert.doesNotMatch(texts.join(), /\\ud[89a-f]/);
  });
  fc.assert(property, { seed: 1, numRuns: 150 });
});

Deno.test("drafts come back whole, however far behind their writer was and whichever were dropped", () => {
  const property = fc.property(fc.array(fc.tuple(value, fc.nat(1), fc.nat(2), fc.boolean())), (entries) => {
    const [logs, seen, texts, reader] = [[new PackedLog(), new PackedLog()], [0, 0], [], new PackedLog()];
    for (const [value, writer, behind, isKept] of entries) {
      while (seen[writer] < texts.length - behind) logs[writer].read(texts[seen[writer]++]);
      const text = logs[writer].draft({ value });
      if (isKept) assert.deepEqual(reader.read(texts[texts.push(text) - 1]), { value });
    }
  });
  fc.assert(property, { seed: 1, numRuns: 150 });
});

Deno.test("a log that was read goes on sharing, and a refused value leaves it as it was", () => {
  const list = WORDS.map((text) => ({ text }));
  const [first, second, reader] = [new PackedLog(), new PackedLog(), new PackedLog()];
  const texts = [first.write({ list })];
  second.read(texts[0]);
  assert.throws(() => second.write({ text: WORDS.join(), bad: [() => {}] }), /bad\[0\]: A function/);
  list.push({ text: WORDS.join() });
  texts.push(second.write({ list }));
  list.push({ text: "Changed in place" });
  texts.push(second.write({ list }));
  assert.ok(texts[2].length < 200, texts[2]);
  assert.deepEqual(texts.map((text) => reader.read(text).list.length), [12, 13, 14]);
});
