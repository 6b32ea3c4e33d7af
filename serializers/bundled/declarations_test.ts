// Saving reads a script's tokens to spare parsing it. Each case has a file of its own, so that no other name helps it.
import { writeFileSync } from "node:fs";
import { pathToFileURL } from "node:url";
import { assertFaithful } from "../../testdata/closures/copy.ts";
import { testFolder } from "../../testdata/test_folder.ts";

const ASSIGNS = "() => { try { return ++n; } catch (error) { return error.name; } }";
const SHARES = `import { n as seen, bump } from "./other.mjs"; export default () => [bump(), seen];`;
const BUMP = "; export function bump() { return ++n; }";

const CASES = {
  "a constant after a comment": [`const a = () => { let b; }, // note;\n n = 1; export default ${ASSIGNS};`],
  "a constant after a template": ["const a = `${[1, 2]};`, n = 1; export default " + ASSIGNS],
  "a constant in a pattern": [`const { a = Math.abs(1), b: [n] } = { b: [1] }; export default ${ASSIGNS};`],
  "a constant of a loop": [`let f; for (const n of [1]) f = ${ASSIGNS}; export default f;`],
  "a constant between TypeScript's slashes": [`const a = [4][0]! / 2, n = a / 2; export default ${ASSIGNS};`],
  "an import": [`import { a as n } from "./other.mjs"; export default ${ASSIGNS};`, "export let a = 1;"],
  "a variable that is exported second": [SHARES, `export let a = () => { return 1; }, n = 0 ${BUMP}`],
  "a variable that is exported by another name": [
    SHARES,
    "let m = 0; export { m as n }; export const bump = () => ++m;",
  ],
  "a function expression after a comment": [
    "const f = // note;\n  async function again() { return () => typeof again; }; export default await f();",
  ],
  "a function expression in the head of a loop": [
    "let f; for (; function again() { f = () => typeof again; }(); ); export default f;",
  ],
};

const subjectIn = async (folder) => (await import(pathToFileURL(folder.path("case.ts")).href)).default;

for (const [name, [source, other = ""]] of Object.entries(CASES)) {
  Deno.test(`bundledSource() finds ${name}`, async () => {
    using folder = testFolder({ "case.ts": source, "other.mjs": other });
    await assertFaithful(await subjectIn(folder));
  });
}

Deno.test("bundledSource() goes by the loaded code when its file has changed since", async () => {
  using folder = testFolder({ "case.ts": SHARES, "other.mjs": `export let n = 0 ${BUMP}` });
  const subject = await subjectIn(folder);
  writeFileSync(folder.path("other.mjs"), "");
  await assertFaithful(subject);
});
