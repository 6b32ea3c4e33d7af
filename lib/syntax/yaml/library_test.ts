import assert from "node:assert/strict";
import { load } from "js-yaml";
import { parseGraph } from "../../../mod.ts";

async function assertAsLibrary(text: string) {
  const read = (await parseGraph(text)).node("a").settings.instructions;
  assert.ok(read === load(text).nodes.a.instructions, `It differs for ${JSON.stringify(text.slice(0, 60))}`);
}

Deno.test("a long block is read as the library reads it", async () => {
  const lines = ["Cite it", "", "  indented", " ", "# kept", "\ttab", "", ""].map((line) => `      ${line}\n`).join("");
  for (const header of ["|", "|-", "|+", "|2", ">"]) {
    for (const body of [lines.repeat(3000), `${"\n".repeat(70_000)}${lines}${"\n".repeat(70_000)}`]) {
      for (const after of ["", "      last", "    temperature: 1\n"]) {
        const text = `nodes:\n  a:\n    instructions: ${header}\n${body}${after}`;
        for (const newline of ["\n", "\r\n"]) await assertAsLibrary(text.replaceAll("\n", newline));
      }
    }
  }
});

Deno.test("long quoted text is read as the library reads it", async () => {
  for (const part of ['a\\n\\"\\u00e9\\/\\\\ ', "a\\x41\\e ", "a\n      b ", "a\tb\\n", "\\ud83d\\ude00"]) {
    await assertAsLibrary(`nodes:\n  a:\n    instructions: "${part.repeat(20_000)}"\n`);
  }
});
