import assert from "node:assert/strict";
import { globSync } from "node:fs";
import config from "./deno.json" with { type: "json" };
import promised from "./testdata/exports.json" with { type: "json" };

async function deno(...args) {
  const { success, stdout, stderr } = await new Deno.Command(Deno.execPath(), { args }).output();
  assert.ok(success, new TextDecoder().decode(stderr));
  return new TextDecoder().decode(stdout);
}

for (const [path, file] of Object.entries(config.exports)) {
  Deno.test(`the export ${path} has exactly the names that testdata/exports.json lists`, async () => {
    const [{ symbols }] = Object.values(JSON.parse(await deno("doc", "--json", file)).nodes);
    const exported = symbols.filter(({ declarations }) => declarations[0].declarationKind === "export");
    const values = Object.keys(await import(file));
    const types = exported.map(({ name }) => name).filter((name) => !values.includes(name));
    assert.deepEqual({ values: values.sort(), types: types.sort() }, promised[path]);
  });
}

Deno.test("every export lists its names, so that a new helper cannot leak", () => {
  const files = [...Object.values(config.exports), ...globSync("lib/dialects/*/mod.ts")];
  const stars = files.flatMap((file) => Deno.readTextFileSync(file).match(/^export (type )?\*.*/gm) ?? []);
  assert.deepEqual(stars.filter((line) => !/^export \* from "\.\/lib\/dialects\/\w+\/mod\.ts"/.test(line)), []);
});

Deno.test("the compiler checks state fields, settings, router targets and step numbers", async () => {
  await deno("check", ...globSync("testdata/typed_*.ts"));
});
