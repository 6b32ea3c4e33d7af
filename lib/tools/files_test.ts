import assert from "node:assert/strict";
import { Buffer } from "node:buffer";
import { existsSync } from "node:fs";
import { testFolder } from "../../testdata/test_folder.ts";
import { standardTools } from "./mod.ts";

function fileTools(root: string, allowWrite = true) {
  const tools = standardTools({ root, allowWrite });
  const [read, list, write] = ["read", "list", "write"].map((verb) => tools[`std.file_${verb}`].execute);
  return { read, list, write, names: async (args) => (await list(args)).entries.map(({ name }) => name) };
}

Deno.test("std.file_read gives text, cut between characters", async () => {
  using folder = testFolder({
    "a.txt": "\ufeffaé",
    "wide.txt": Buffer.from("\ufeffaé", "utf16le"),
    "old.txt": Buffer.from("é!", "latin1"),
    "sub/empty": "",
  });
  const { read } = fileTools(folder.path());
  assert.deepEqual(await read({ path: folder.path("a.txt") }), { path: "a.txt", content: "aé", truncated: false });
  assert.deepEqual(await read({ path: "a.txt", max_bytes: 5 }), { path: "a.txt", content: "a", truncated: true });
  assert.equal((await read({ path: "a.txt", max_bytes: 6 })).truncated, false);
  assert.equal((await read({ path: "wide.txt" })).content, "aé");
  assert.equal((await read({ path: "sub/empty" })).content, "");
  await assert.rejects(read({ path: "old.txt" }), /not UTF-8/);
  await assert.rejects(read({ path: "sub" }), /is a folder/);
  await assert.rejects(read({ path: "none" }), /Cannot read none: It does not exist/);
  await assert.rejects(fileTools(folder.path("none")).read({ path: "a" }), /no folder.*--root/);
});

Deno.test("The file tools stay inside their folder, links included", async () => {
  using folder = testFolder({ "in/..fine": "fine", "in-other/private": "private" });
  const links = { file: "../in-other/private", folder: "../in-other", broken: "../new", near: "..fine", up: "." };
  for (const [name, target] of Object.entries(links)) Deno.symlinkSync(target, folder.path(`in/${name}`));
  Deno.symlinkSync("in", folder.path("alias"));
  const { read, list, write, names } = fileTools(folder.path("alias"));
  const outside = ["..", "../in-other/private", folder.path("in-other/private"), "file", "folder/private"];
  for (const path of [...outside, "folder/new/deep", "broken", "broken/deep", "../missing"]) {
    for (const call of [() => read({ path }), () => list({ path }), () => write({ path, content: "x" })]) {
      await assert.rejects(call, /leads outside.*root option.*--root/, path);
    }
  }
  assert.equal(Deno.readTextFileSync(folder.path("in-other/private")), "private");
  assert.equal(existsSync(folder.path("new")) || existsSync(folder.path("in-other/new")), false);
  assert.equal((await read({ path: "near" })).content, "fine");
  assert.deepEqual(await names({ pattern: "**" }), ["..fine", "near", "up"]);
  assert.deepEqual(await names({ pattern: "../**" }), []);
});

Deno.test("The file tools keep out of hidden files until a folder is named", async () => {
  using folder = testFolder({ ".env": "KEY=1", ".git/config": "", "a.txt": "a" });
  Deno.symlinkSync(".env", folder.path("link"));
  const source = `import { standardTools } from "${import.meta.resolve("./mod.ts")}";
    const tools = standardTools();
    console.log((await tools["std.file_list"].execute({ pattern: "**" })).entries.map(({ name }) => name).join());
    for (const path of ["a.txt", ".env", "link"]) {
      console.log(await tools["std.file_read"].execute({ path }).then((file) => file.content, (error) => error.message));
    }`;
  const config = new URL("../../deno.json", import.meta.url).pathname;
  const args = ["run", "--allow-read=.", "--config", config, `data:text/javascript;base64,${btoa(source)}`];
  const { stdout } = await new Deno.Command(Deno.execPath(), { args, cwd: folder.path(), stderr: "inherit" }).output();
  assert.match(new TextDecoder().decode(stdout), /^a.txt\na\n(The path \S+ is hidden.*--root.*\n){2}$/);
  assert.equal((await fileTools(folder.path()).read({ path: ".env" })).content, "KEY=1");
});

Deno.test("std.file_list matches globs, sorts and stops at 500", async () => {
  const many = Array.from({ length: 501 }, (_, n) => [`many/${n}`, ""]);
  using folder = testFolder({ "b.md": "bb", "a/c.md": "", "a/d/e.md": "", ...Object.fromEntries(many) });
  const { list, names } = fileTools(folder.path());
  assert.deepEqual(await list({}), {
    path: ".",
    entries: [
      { name: "a", is_dir: true, size: 0 },
      { name: "b.md", is_dir: false, size: 2 },
      { name: "many", is_dir: true, size: 0 },
    ],
    truncated: false,
  });
  assert.deepEqual(await names({ pattern: "**/*.md" }), ["a/c.md", "a/d/e.md", "b.md"]);
  assert.deepEqual(await names({ pattern: "{a/?,[!a]}.{md,none}" }), ["a/c.md", "b.md"]);
  assert.deepEqual(await names({ path: "a", pattern: "*/*.md" }), ["d/e.md"]);
  const { entries, truncated } = await list({ path: "many" });
  assert.deepEqual([entries.length, truncated], [500, true]);
  await assert.rejects(list({ path: "b.md" }), /where a folder is needed/);
});

Deno.test("std.file_write replaces and appends, only when allowed", async () => {
  using folder = testFolder();
  const args = { path: "a/b.txt", content: "é" };
  await assert.rejects(fileTools(folder.path(), false).write(args), /allowWrite.*--allow-write/);
  assert.equal(existsSync(folder.path("a")), false);
  const { write, names } = fileTools(folder.path());
  assert.deepEqual(await write(args), { path: "a/b.txt", bytes_written: 2 });
  Deno.chmodSync(folder.path(args.path), 0o750);
  await write({ ...args, content: "1" });
  await write({ ...args, content: "2", append: true });
  assert.equal(Deno.readTextFileSync(folder.path(args.path)), "12");
  assert.equal(Deno.statSync(folder.path(args.path)).mode & 0o777, 0o750);
  assert.deepEqual(await names({ path: "a" }), ["b.txt"]);
});

Deno.test("std.file_list answers at once for a glob that would backtrack", async () => {
  using folder = testFolder({ ["a".repeat(200)]: "" });
  const list = standardTools({ root: folder.path() })["std.file_list"];
  for (const pattern of [`${"*a".repeat(100)}b`, `${"{a,a}".repeat(40)}b`, `${"**/".repeat(60)}b`]) {
    assert.deepEqual((await list.execute({ pattern })).entries, []);
  }
  await assert.rejects(list.execute({ pattern: "[z-a]" }), /not a glob/);
});
