/**
 * Saves what a program exports in one process, and loads it in another that has none of the program's source.
 *
 * A program exports `faithful`, functions whose copies must give what they give, and `refused`, pairs of a function
 * and the message that it must get. Either may be a function of the `packages` option.
 */
import assert from "node:assert/strict";
import { Buffer } from "node:buffer";
import { readdirSync, readFileSync, rmSync, writeFileSync } from "node:fs";
import { inflateSync } from "node:zlib";
import { testFolder } from "../test_folder.ts";

export const KEY = "made-up-key-Zq81xkLm";

const HEAD = `
  import { deserializeFunction, GraphSerializationError, serializeFunction } from "@graphkeep/graphkeep";
  import { bundledSource } from "@graphkeep/graphkeep/bundled-source";
  const packages = Deno.args[0], options = { serializer: bundledSource({ packages }) }, found = {};
  const twice = async (fn) => JSON.stringify([await fn(), await fn()]);
  const finish = () => { Deno.writeTextFileSync("found.json", JSON.stringify(found)); Deno.exit(0); };`;

const SAVE = `${HEAD}
  const program = await import("./program.mjs");
  const casesOf = (cases = {}) => Object.entries(typeof cases === "function" ? cases(packages) : cases);
  for (const [name, [fn, pattern]] of casesOf(program.refused)) {
    const message = await serializeFunction(fn, options).then(() => "It was saved", (error) => error.issues[0].message);
    found[name] = { message, pattern: pattern.source };
  }
  for (const [name, fn] of casesOf(program.faithful)) found[name] = { text: await serializeFunction(fn, options) };
  for (const [name, fn] of casesOf(program.faithful)) found[name].results = await twice(fn);
  finish();`;

const LOAD = `${HEAD}
  const saved = Object.entries(JSON.parse(Deno.readTextFileSync("found.json"))).filter(([, { text }]) => text);
  const copies = [];
  for (const [name, { text }] of saved) {
    copies.push([name, await deserializeFunction(text, options)]);
    found[name] = { text: await serializeFunction(copies.at(-1)[1], options) };
  }
  for (const [name, fn] of copies) found[name].results = await twice(fn);
  finish();`;

/** The made-up packages in `kit/`, laid out as installed. Each file or folder there is one package. */
export function kitFiles() {
  const kit = new URL("kit/", import.meta.url);
  return Object.fromEntries(readdirSync(kit).flatMap((file) => {
    const [name, ending] = file.split(".");
    const manifest = { name, version: "1.2.3", license: "MIT", main: `index.${ending}` };
    return [
      [`node_modules/${name}/package.json`, JSON.stringify(manifest)],
      [`node_modules/${name}/LICENSE`, `Copyright the makers of ${name}`],
      [`node_modules/${name}/index.${ending}`, readFileSync(new URL(file, kit))],
    ];
  }));
}

/** Runs a script in the folder, and gives what it printed. It can reach nothing but loopback. */
export async function runIn(folder, source, { args = [], flags = ["-RWES", "--allow-net=127.0.0.1"], env = {} } = {}) {
  writeFileSync(folder.path("script.mjs"), source);
  const config = `${import.meta.dirname}/../../deno.json`;
  const { success, stdout, stderr } = await new Deno.Command(Deno.execPath(), {
    args: ["run", "--quiet", "--no-prompt", "--no-lock", "--config", config, ...flags, "script.mjs", ...args],
    cwd: folder.path(),
    env: { NO_COLOR: "1", OPENAI_API_KEY: KEY, ...env },
  }).output();
  assert.ok(success, new TextDecoder().decode(stderr));
  return new TextDecoder().decode(stdout).trim();
}

/** A saved text, with its compressed part opened up. */
export function expanded(text) {
  const { packages } = JSON.parse(text).$code.shared;
  return text + (packages ? inflateSync(Buffer.from(packages, "base64")) : "");
}

/** Gives the saved text of each faithful case. A bundle is loaded with no package installed. */
export async function assertProgram(file, packages, env = {}) {
  using folder = testFolder({ ...kitFiles(), "program.mjs": readFileSync(new URL(file, import.meta.url)) });
  const run = async (script) => {
    await runIn(folder, script, { args: [packages], env });
    return JSON.parse(readFileSync(folder.path("found.json"), "utf8"));
  };
  const saved = await run(SAVE);
  rmSync(folder.path("program.mjs"));
  if (packages === "bundle") rmSync(folder.path("node_modules"), { recursive: true });
  const loaded = await run(LOAD);
  assert.ok(Object.keys(saved).length > 0);
  for (const [name, { text, results, message, pattern }] of Object.entries(saved)) {
    assert.ok(!(message ?? expanded(text)).includes(KEY), `${name} holds no key`);
    if (message !== undefined) assert.match(message, new RegExp(pattern));
    else {
      assert.equal(loaded[name].results, results, name);
      assert.ok(!expanded(text).includes(folder.path()), `${name} holds no path`);
      assert.ok(loaded[name].text === text, `the copy of ${name} saves as the same text`);
    }
  }
  return Object.fromEntries(Object.entries(saved).map(([name, { text }]) => [name, text]));
}
