import assert from "node:assert/strict";
import { readdirSync, readFileSync } from "node:fs";
import { dirname, join } from "node:path";
import config from "./deno.json" with { type: "json" };
import { BUILT_IN_TYPES, FILE_FORMATS, SHARED_LISTS } from "./lib/dialects/all.ts";
import * as dialects from "./lib/dialects/mod.ts";

/** Lowest first. A room imports only rooms before it. */
const ROOMS =
  "base settings graph codec serializers syntax tools nodes model dialects io runner chat results store workbench testing mcp restate cli"
    .split(" ");

const LIST = "lib/dialects/mod.ts";
const EXPORTS = Object.values(config.exports).map((path) => join(path));

const texts = new Map(
  ["lib", "serializers"]
    .flatMap((folder) => readdirSync(folder, { recursive: true }).map((name) => join(folder, name)))
    .filter((path) => path.endsWith(".ts") && !path.endsWith("_test.ts") && !path.includes("/cluster/"))
    .map((path) => [path, readFileSync(path, "utf8")]),
);

const imports = [...texts].flatMap(([from, text]) =>
  [...text.matchAll(/^(?:import|export)( type)? [^;]*?from "(\.[^"]+)"|import\("(\.[^"]+)"\)/gm)]
    .map(([, isType, eager, lazy]) => ({
      from,
      to: join(dirname(from), eager ?? lazy),
      isType,
      isEager: eager && !isType,
    }))
);

const roomOf = (path) => path.split("/")[path.startsWith("lib/") ? 1 : 0];
const dialectOf = (path) => /^lib\/dialects\/(\w+)\//.exec(path)?.[1];
const isCore = (path) => path.startsWith("lib/") && !dialectOf(path) && path !== LIST;
const named = (found) => found.map(({ from, to }) => `${from} -> ${to}`);
const anyOf = (words) => `(?:${[...words].map((word) => word.replaceAll(".", "\\.")).join("|")})`;

/** The lines that match, in the files of lib/ that `where` picks. Examples in doc comments are users' code. */
function linesWith(pattern, where = () => true) {
  return [...texts].filter(([path]) => path.startsWith("lib/") && where(path)).flatMap(([path, text]) =>
    text.replace(/```ts[^]*?```/g, "").split("\n").filter((line) => pattern.test(line)).map((line) =>
      `${path}: ${line.trim()}`
    )
  );
}

Deno.test("each room imports only the rooms below it", () => {
  for (const path of texts.keys()) assert.ok(ROOMS.includes(roomOf(path)), `Give ${roomOf(path)} its place in ROOMS`);
  const rank = (path) => ROOMS.includes(roomOf(path)) ? ROOMS.indexOf(roomOf(path)) : Infinity;
  // Saved code may call any export, so bundled source imports the main one as a third party would.
  const upward = imports.filter(({ from, to }) => rank(to) > rank(from) && from !== "serializers/bundled/graphkeep.ts");
  // The one exception is a type, so that `graph.settings` is typed with the dialects' settings too.
  assert.deepEqual(named(upward), ["lib/graph/graph_settings.ts -> lib/dialects/all.ts"]);
  assert.ok(upward[0].isType);
});

Deno.test("serializers see only the protocol, the wording of issues and the record of recipes", () => {
  const seen = imports.filter(({ from, to }) => roomOf(from) === "serializers" && to.startsWith("lib/"));
  assert.deepEqual([...new Set(seen.map(({ to }) => to))].sort(), [
    "lib/base/issues.ts",
    "lib/base/recipes.ts",
    "lib/codec/serializer.ts",
  ]);
});

Deno.test("no module's loading depends on itself", () => {
  const eager = Map.groupBy(imports.filter(({ isEager }) => isEager), ({ from }) => from);
  const done = new Set();
  const visit = (path, trail) => {
    assert.ok(!trail.includes(path), [...trail.slice(trail.indexOf(path)), path].join(" -> "));
    if (done.has(path)) return;
    for (const { to } of eager.get(path) ?? []) visit(to, [...trail, path]);
    done.add(path);
  };
  for (const path of texts.keys()) visit(path, []);
});

Deno.test("each dialect is one folder, and one line of the list", () => {
  const folders = [...new Set([...texts.keys()].flatMap((path) => dialectOf(path) ?? []))].sort();
  assert.deepEqual(Object.keys(dialects), folders);
  const listed = imports.filter(({ from }) => from === LIST).map(({ to }) => to);
  assert.deepEqual(listed, folders.map((name) => `lib/dialects/${name}/dialect.ts`));
});

Deno.test("only the list and the exports import from a dialect's folder", () => {
  const entering = imports.filter(({ from, to }) => dialectOf(to) && dialectOf(to) !== dialectOf(from));
  assert.deepEqual(named(entering.filter(({ from }) => from !== LIST && !EXPORTS.includes(from))), []);
});

Deno.test("a dialect does not see the list, and so no other dialect", () => {
  const seen = imports.filter(({ from, to }) => dialectOf(from) && roomOf(to) === "dialects" && !dialectOf(to));
  assert.deepEqual([...new Set(seen.map(({ to }) => to))], ["lib/dialects/dialect.ts"]);
});

Deno.test("the core names no dialect, and none of their formats, settings, fields or types", () => {
  const all = Object.values(dialects);
  const words = anyOf([
    ...Object.keys(dialects),
    ...FILE_FORMATS.keys(),
    ...SHARED_LISTS.keys(),
    ...all.flatMap(({ graphSettings = {} }) => Object.keys(graphSettings)),
    ...all.flatMap(({ command }) => [command?.textInput?.field, command?.rules?.flag].filter(Boolean)),
    ...all.flatMap(({ migrations = [] }) => migrations.flatMap(({ renamedTypes }) => Object.keys(renamedTypes))),
    ...BUILT_IN_TYPES.map(({ type }) => type).filter((name) => /[._]/.test(name)),
  ]);
  const inCamelCase = anyOf(
    [...Object.keys(dialects), ...FILE_FORMATS.keys()].map((word) => word.replace(/^./, (it) => it.toUpperCase())),
  );
  assert.deepEqual(linesWith(new RegExp(`(?<![a-z])${words}s?(?![a-z])`, "i"), isCore), []);
  assert.deepEqual(linesWith(new RegExp(`${inCamelCase}(?![a-z])|\\b${words}[A-Z]`), isCore), []);
});

Deno.test("nothing tests a node type's name", () => {
  const names = anyOf(BUILT_IN_TYPES.map(({ type }) => type));
  const tests = [
    /\btype\.type\s*[!=]==(?! REF_TYPE)|[!=]==\s*[\w.]*\b(type|\w+Node)\.type\b/,
    /\btype\)?\.(startsWith|endsWith|includes)\(/,
    // A field, a stream's part or a schema has a type too, and shares these few names.
    new RegExp(`\\btype\\s*[!=]==\\s*"(?!function"|transform"|tool")${names}"`),
  ];
  assert.deepEqual(tests.flatMap((pattern) => linesWith(pattern)), []);
});

Deno.test("a no has one name", () => {
  assert.deepEqual(linesWith(/\b(barred|Denied)\b/, (path) => path !== "lib/results/upgrade.ts"), []);
  // The older short form is documented, so these files turn it into a denial and back.
  const mayKnow =
    /graph\/(context|node|step)|runner\/(execute|execution|nesting|routing|setback)|results\/(layout|upgrade)|nodes\/flags/;
  assert.deepEqual(linesWith(/\bguardFailed\b/, (path) => !mayKnow.test(path)), []);
});

Deno.test("nothing parses our own messages", () => {
  const text = String.raw`(?:\b(?:message|problem|fix|answer\.text|\w+\.error)|messageOf\(\w+\))`;
  const parsing = new RegExp(
    `${text}!?\\.(?:replace|startsWith|endsWith|includes|match|slice|split)|\\.(?:test|exec)\\([\\w.]*${text}`,
  );
  // These read the words of the engine, a library, a server, the user's code or an earlier release.
  const foreign =
    /base\/frozen|syntax\/(json|yaml\/library)|model\/(schema|validator)|carl\/nodes\/pattern|restate\/engine|results\/upgrade|runner\/causes/;
  assert.deepEqual(linesWith(parsing, (path) => !foreign.test(path)), []);
});

Deno.test("settings are converted by four walks, and otherwise searched by findSettings", () => {
  const classes = linesWith(/class \w+ extends (Walker|Builder|Filler|Saver|Reader)\b/);
  assert.deepEqual(classes.map((line) => /class (\w+)/.exec(line)[1]).sort(), [
    "Builder",
    "Filler",
    "Reader",
    "Saver",
  ]);
  // These pair two documents, describe a shape itself, or convert to and from another system's format.
  const others = /^lib\/(settings|codec\/(compare|json_schema)|dialects\/\w+\/format)\b/;
  assert.deepEqual(
    linesWith(
      /\bshape\??\.(item|options|fields)\b/,
      (path) => !others.test(path) && !/codec\/(reader|saver)/.test(path),
    ),
    [],
  );
});
