/** Modules of different closures, as text, so that each contender loads and saves the same code once. */
import { writeFileSync } from "node:fs";
import { join } from "node:path";

/** Each gives the statements that declare `step${i}`. */
export const SHAPES: Readonly<Record<string, (i: number) => string>> = {
  "short arrows over constants": (i) => `
    const limit${i} = ${i};
    const step${i} = (state) => state.score${i} > limit${i} ? "high${i}" : "low";`,
  "made by factories": (i) => `
    const make${i} = (field, table) => (state) => table[String(state[field])] ?? "end${i}";
    const step${i} = make${i}("field${i}", { yes: "node${i}", no: ["retry", ${i}] });`,
  "long bodies that share helpers": (i) => `
    const weights${i} = new Map([["a", ${i}], ["b", 2]]);
    async function step${i}(state) {
      const found = [];
      for (const { name, amount = 1 } of state.items${i} ?? []) {
        if (!weights${i}.has(name)) throw new Error(\`No weight for \${tidy(name)}\`);
        found.push({ name: tidy(name), total: Math.min(amount * weights${i}.get(name), settings.most) });
      }
      found.sort((a, b) => b.total - a.total);
      return { best${i}: found.slice(0, settings.count), summary: JSON.stringify(found) };
    }`,
  "with variables that they assign": (i) => `
    function make${i}() {
      let calls = ${i};
      return (state) => ({ turn${i}: ++calls, last: state.input });
    }
    const step${i} = make${i}();`,
  "over instances of classes": (i) => `
    class Scorer${i} {
      constructor(bias) { this.bias = bias; }
      score(text) { return tidy(text).length + this.bias + ${i}; }
    }
    const scorer${i} = new Scorer${i}(${i});
    const step${i} = (state) => ({ score: scorer${i}.score(state.text) });`,
};

const HELPERS = `"use strict";
  const settings = { most: 100, count: 3 };
  const tidy = (text) => text.trim().toLowerCase();`;

/** Writes the module in both formats, and gives its path without the ending. */
export function writeShape(
  folder: string,
  shape: string,
  count: number,
): string {
  const numbers = Array.from({ length: count }, (_, i) => i);
  const body = HELPERS + numbers.map(SHAPES[shape]!).join("");
  const list = `[${numbers.map((i) => `step${i}`).join(", ")}]`;
  const path = join(folder, shape.replaceAll(" ", "_"));
  writeFileSync(`${path}.mjs`, `${body}\nexport const steps = ${list};`);
  writeFileSync(`${path}.cjs`, `${body}\nexports.steps = ${list};`);
  return path;
}
