import assert from "node:assert/strict";
import { rmSync, writeFileSync } from "node:fs";
import { distance } from "fastest-levenshtein";
import { analyze } from "eslint-scope";
import * as stemming from "stemmer";
import { assertFaithful, loaded, refusalOf, saved } from "../../testdata/closures/copy.ts";
import { assertProgram, expanded, kitFiles, runIn } from "../../testdata/packages/judge.ts";
import { testFolder } from "../../testdata/test_folder.ts";
import { bundledSource, lazy } from "../bundled_source.ts";

const HEAD = `import { deserializeFunction, serializeFunction } from "@graphkeep/graphkeep";
  import { bundledSource } from "@graphkeep/graphkeep/bundled-source";
  const save = async (fn, packages, modules) => Deno.writeTextFileSync("saved.json", await serializeFunction(fn, { modules, serializer: bundledSource({ packages }) }));
  const load = (modules) => deserializeFunction(Deno.readTextFileSync("saved.json"), { modules, serializer: bundledSource() });
  const tell = (promise) => promise.then(async (fn) => JSON.stringify(await fn?.()), (error) => error.message).then(console.log);`;
const importing = (name) => `${HEAD} import * as ${name} from "./node_modules/${name}/index.mjs";`;

for (const packages of ["bundle", "import"]) {
  const serializer = `bundledSource({ packages: "${packages}" })`;

  Deno.test(`${serializer} copies objects that packages made`, async () => {
    const text = expanded((await assertProgram("programs/objects.mjs", packages))["state in a WeakMap"]);
    assert.ok(!text.includes("UNUSED_CODE"));
    if (packages === "bundle") assert.match(text, /Copyright the makers of shop.*Shop, with a notice in its source/);
    else assert.ok(text.includes('"shop@1.2.3"') && !text.includes("ledgers.set"));
  });

  Deno.test(`${serializer} carries a package's set-up, wherever it was done`, async () => {
    const [text] = Object.values(await assertProgram("programs/setup.mjs", packages));
    assert.ok(!/CACHED_WORD|"time"/.test(text));
  });

  Deno.test(`${serializer} refuses clients and handles, with advice that works`, async () => {
    await assertProgram("programs/clients.mjs", packages);
  });

  Deno.test(`${serializer} gives each load random ids of its own`, async () => {
    using folder = testFolder(kitFiles());
    const script = `${importing("ids")}
      const id = ids.maker(), next = () => [id(), Array.from({ length: 16 }, ids.byte).join()];
      next();
      await save(next, "${packages}");
      console.log(JSON.stringify(next()));`;
    const original = await runIn(folder, script);
    const copies = await Promise.all([1, 2].map(() => runIn(folder, `${HEAD} await tell(load());`)));
    assert.equal(new Set([original, ...copies].flatMap((line) => JSON.parse(line))).size, 6);
  });

  Deno.test(`${serializer} refuses a key in a package's own set-up, until the package is registered`, async () => {
    using folder = testFolder(kitFiles());
    const script = `${importing("remote")}
      remote.shared.headers.authorization = "abc";
      await tell(save(() => remote.shared.send(), "${packages}"));
      await save(() => remote.shared.send(), "${packages}", { remote });
      await tell(load({ remote }));`;
    assert.match(await runIn(folder, script), /holds a key. Pass remote in `modules`.*\n\["authorization"\]$/);
  });
}

Deno.test("bundledSource() does not load a class whose notes the loading process would not find", async () => {
  using folder = testFolder(kitFiles());
  await runIn(
    folder,
    `${importing("style")} class Heading {} style.notes().set(Heading, "large");
    await save(() => style.notes().get(Heading), "bundle");`,
  );
  assert.match(
    await runIn(folder, `${HEAD} await tell(load()); await tell(load());`),
    /^"large"\n.*the global styleNotes, and this process has its own/,
  );
});

Deno.test("bundledSource() says when the code of packages is damaged", async () => {
  const text = await saved(() => analyze);
  await assert.rejects(loaded(text.replace(/("packages": ".{100}).{40}/, "$1")), /packages is damaged/);
});

Deno.test('bundledSource({ packages: "import" }) loads into a process that has the same set-up', async () => {
  using folder = testFolder(kitFiles());
  const script = `${importing("style")} style.use("loud", { shop: 1 }); style.Text.prototype.show = style.has;
    style.defaults.pick = (await import("./node_modules/shop/index.mjs")).memoize(String);
    await save(() => [style.defaults.pick(1), style.has("a", "a")], "import"); await tell(load());`;
  assert.equal(await runIn(folder, script), '["1",true]');
});

Deno.test("bundledSource() copies ES and CommonJS packages from Deno's cache, with their dependencies", async () => {
  const program = { type: "Program", body: [], range: [0, 0] };
  const text = await assertFaithful(() => [distance("abc", "abd"), analyze(program).scopes.length]);
  assert.ok(!expanded(text).includes(new URL("../..", import.meta.resolve("eslint-scope")).pathname));
  assert.match(text, /"eslint-scope@[\d.]+": "Copyright.*estraverse@[\d.]+:\\nRedistribution/);
});

Deno.test("bundledSource() follows import() to a package", async () => {
  for (const packages of ["bundle", "import"]) {
    await assertFaithful(async () => (await import("stemmer")).stemmer("running"), { packages });
  }
});

Deno.test("bundledSource() saves an object of a registered package with the loading process's classes", async () => {
  using folder = testFolder(kitFiles());
  await runIn(
    folder,
    `${importing("shop")} const [tag, money] = [shop.tag("a"), new shop.Money({ cents: 2 })];
    await save(() => [tag, money], "bundle", { shop });`,
  );
  const script = `${importing("shop")} const [tag, money] = (await load({ shop }))();
    console.log(shop.isTag(tag), new shop.Money({ cents: 1 }).plus(money));`;
  assert.equal(await runIn(folder, script), "true 3");
});

Deno.test('bundledSource({ packages: "import" }) names a package that is missing or of another version', async () => {
  using folder = testFolder(kitFiles());
  const load = (version, flags = ["-RS"]) => {
    const manifest = { name: "shop", version, main: "index.mjs" };
    if (version) writeFileSync(folder.path("node_modules/shop/package.json"), JSON.stringify(manifest));
    return runIn(folder, `${HEAD} await tell(load());`, { flags });
  };
  await runIn(folder, `${importing("shop")} await save(() => shop.tag("a").name, "import");`);
  assert.equal(await load("1.3.0", ["-R"]), '"a"');
  assert.match(await load("1.2.2"), /needs shop 1.2.3 or a compatible version, and 1.2.2 is installed/);
  assert.match(await load("2.0.0"), /and 2.0.0 is installed/);

  await load("1.2.3");
  await runIn(folder, `${importing("shop")} const tag = shop.tag("a"); await save(() => tag.name, "import");`);
  assert.match(await load("1.2.3", ["-R"]), /parts of shop@1.2.3 that it does not export. Run with --allow-sys/);
  assert.match(await load("1.3.0"), /needs shop 1.2.3 exactly, and 1.3.0 is installed/);
  rmSync(folder.path("node_modules"), { recursive: true });
  assert.match(await load(), /needs shop 1.2.3 exactly, which is not installed. Install it, or pass it in `modules`/);
});

Deno.test('bundledSource({ packages: "import" }) takes a package from `modules`, if its version fits', async () => {
  const text = await saved(() => stemming.stemmer("running"), { packages: "import" });
  assert.ok(text.length < 1000);
  assert.equal((await loaded(text, { modules: { stemmer: { stemmer: () => "mine" } } }))(), "mine");
  await assert.rejects(
    loaded(text.replaceAll(/stemmer@[\d.]+/g, "stemmer@99.0.0"), { modules: { stemmer: stemming } }),
    /needs stemmer 99.0.0 or a compatible version, and `modules` has 2\./,
  );
});

Deno.test('bundledSource({ packages: "import" }) does not overwrite the loading process\'s own set-up', async () => {
  using folder = testFolder(kitFiles());
  const withIndent = (indent) => `${importing("style")} style.defaults.indent = ${indent};`;
  await runIn(folder, `${withIndent(4)} await save(() => style.defaults.indent + style.report().length, "import");`);
  const script = `${withIndent(8)} await tell(load()); await tell(load({ style }));
    style.defaults.indent = 2; await tell(load()); await tell(load());`;
  assert.match(await runIn(folder, script), /sets indent of style@1.2.3, which this process has set to .*\n12\n8\n8$/);
});

Deno.test('bundledSource({ packages: "import" }) refuses a random generator only if it may be seeded', async () => {
  using folder = testFolder(kitFiles());
  const script = `${importing("dice")} await tell(save(() => dice.roll(), "import"));`;
  assert.equal(await runIn(folder, script), "undefined");
  assert.match(await runIn(folder, `dice.seed(7); ${script}`), /package dice.*may have been seeded. Pass dice in/);
});

Deno.test('bundledSource({ packages: "import" }) refuses set-up that a package keeps in the environment', async () => {
  using folder = testFolder(kitFiles());
  const attempt = (modules = "{}") => `await tell(save(() => chatty.report(), "import", ${modules}));`;
  const calls = { TOPICS: "enable", LEVEL: "setLevel", COLOUR: "setColour", MUTED: "mute" };
  const steps = Object.entries(calls).map(([name, call]) =>
    `chatty.${call}("PRIVATE"); ${attempt()} ${attempt("{ chatty }")} Deno.env.delete("CHATTY_${name}");`
  );
  const script = `${importing("chatty")} ${attempt()} ${steps.join("")}`;
  const [untouched, ...lines] = (await runIn(folder, script, { env: { CHATTY_HOME: "only read" } })).split("\n");
  assert.equal(untouched, "undefined");
  Object.keys(calls).forEach((name, index) => {
    assert.match(lines[2 * index], new RegExp(`package chatty.*environment variable CHATTY_${name}.*Pass chatty in`));
    assert.equal(lines[2 * index + 1], "undefined");
  });
  assert.ok(!lines.join().includes("PRIVATE"));
});

Deno.test({
  name: 'bundledSource({ packages: "import" }) leaves behind the environment that the process started with',
  ignore: Deno.build.os !== "linux",
  async fn() {
    using folder = testFolder(kitFiles());
    const attempt = `await tell(save(() => chatty.report(), "import"));`;
    const script = `${importing("chatty")} ${attempt}
      console.log(Deno.readTextFileSync("saved.json").includes("FROM_SHELL"));
      chatty.enable(""); ${attempt}`;
    const printed = await runIn(folder, script, { flags: ["-A"], env: { CHATTY_TOPICS: "FROM_SHELL" } });
    assert.match(printed, /^undefined\nfalse\n.*environment variable CHATTY_TOPICS/);
  },
});

Deno.test("bundledSource() refuses a packages option that it does not know", () => {
  assert.throws(() => bundledSource({ packages: "external" }), /must be "bundle" or "import", not "external"/);
});

Deno.test("bundledSource() refuses a misspelt option", () => {
  assert.throws(() => bundledSource({ trusted: [] }), /no option "trusted"; choose from .*trust/);
});

Deno.test("lazy() makes its value once, and tries again after a failure", async () => {
  let calls = 0;
  const get = lazy(() => ++calls < 2 ? Promise.reject(new Error("Not yet")) : Promise.resolve(calls));
  await assert.rejects(get(), /Not yet/);
  assert.deepEqual([await get(), await get()], [2, 2]);
  assert.throws(() => lazy({}), /needs a function/);
});

Deno.test("lazy() saves as its factory, and what the factory captures is checked", async () => {
  const signal = lazy(() => AbortSignal.abort());
  signal();
  await assertFaithful(() => signal().aborted);
  const job = new Promise(() => {});
  assert.match(await refusalOf(lazy(() => job)), /^Its factory > variable job is a pending promise/);
});

Deno.test("bundledSource() prefers a reducer, and copies an object that has changed since it was rebuilt", async () => {
  class Point {
    x = 1;
  }
  const point = new Point();
  const reducers = [(value) => value instanceof Point ? { rebuild: (x) => ({ x }), args: [value.x] } : undefined];
  const copy = await loaded(await saved(() => point.x++, { reducers }));
  assert.match(await saved(copy), /"reduced"/);
  copy();
  assert.equal((await loaded(await saved(copy)))(), 2);
});
