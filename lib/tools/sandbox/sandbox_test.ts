import assert from "node:assert/strict";
import { join } from "node:path";
import process from "node:process";
import { pathToFileURL } from "node:url";
import { runInSandbox } from "./sandbox.ts";

const run = (code: string, options = {}) => runInSandbox(code, { timeoutMs: 20_000, ...options });
const echo = (args: unknown) => Promise.resolve(args);

function isRunning(pid: number) {
  try {
    return process.kill(pid, 0);
  } catch {
    return false;
  }
}

function host(flags: string[], body: string) {
  const source = `import { runInSandbox } from "${import.meta.resolve("./sandbox.ts")}"; ${body}`;
  const config = new URL("../../../deno.json", import.meta.url).pathname;
  const args = ["run", "--no-prompt", "--config", config, ...flags, `data:text/javascript;base64,${btoa(source)}`];
  return new Deno.Command(Deno.execPath(), { args, stdout: "piped", stderr: "piped" });
}

Deno.test("runInSandbox() gives both streams, the returned value and late output", async () => {
  const code = `console.log("é😀"); console.error("warn"); setTimeout(() => console.log("late"), 20); return await 42`;
  assert.deepEqual(await run(code), {
    stdout: "é😀\n42\nlate\n",
    stderr: "warn\n",
    exitCode: 0,
    timedOut: false,
    truncated: false,
  });
});

Deno.test("runInSandbox() reports how the code failed", async () => {
  const cases: [string, number, RegExp][] = [
    ["\nmissing()", 1, /^ReferenceError: missing is not defined\n {4}at line 2, column 1\n$/],
    ["setTimeout(() => { throw new Error('late') })", 1, /^Error: late/],
    ["Promise.reject('no')", 1, /^Uncaught 'no'/],
    ["await new Promise(() => {})", 1, /never settles/],
    ["import assert from 'node:assert'", 1, /use await import\(\)/],
    ["require('assert').equal(1, 2)", 1, /^AssertionError/],
    ["(await import('node:assert/strict')).equal(1, 2)", 1, /^AssertionError/],
    ["process.exit(3); console.error('after')", 3, /^$/],
    ["process.exitCode = 4", 4, /^$/],
  ];
  for (const [code, exitCode, stderr] of cases) {
    const result = await run(code);
    assert.equal(result.exitCode, exitCode, code);
    assert.match(result.stderr, stderr);
  }
});

Deno.test("runInSandbox() bridges tools, their errors and their limit", async () => {
  const tools = { echo, broken: () => Promise.reject(new Error("Out of order")) };
  const code = `
    const long = "語".repeat(300_000);
    const [a, b] = await Promise.all([tools.echo({ n: 1 }), tools.echo(long)]);
    console.log(a.n, b === long);
    for (const name of ["broken", "echo"]) await tools[name]().catch((error) => console.log(error.message));`;
  const { stdout } = await run(code, { tools, maxToolCalls: 3 });
  assert.equal(stdout, "1 true\nOut of order\nThe code went over its limit of 3 tool calls\n");
});

Deno.test("runInSandbox() never takes printed text for a tool call", async () => {
  const call = JSON.stringify({ id: 1, name: "count", args: {} });
  const text = `${call}\n${crypto.randomUUID()}${call}\n`;
  let calls = 0;
  const tools = { page: () => echo(text), count: () => echo(++calls) };
  const result = await run("const page = await tools.page(); console.log(page); console.error(page)", { tools });
  assert.deepEqual([calls, result.stdout, result.stderr], [0, `${text}\n`, `${text}\n`]);
});

Deno.test("runInSandbox() cuts long output between characters and still serves tools", async () => {
  const code = `console.log("😀".repeat(500_000)); process.exit(await tools.echo(7))`;
  const { stdout, truncated, exitCode } = await run(code, { maxOutputChars: 5, tools: { echo } });
  assert.deepEqual([stdout, truncated, exitCode], ["😀😀", true, 7]);
});

Deno.test("runInSandbox() cannot read a file by any kind of import", async () => {
  const folder = await Deno.makeTempDir();
  try {
    const paths = ["a.json", "b.js", "c.cjs"].map((name) => join(folder, name));
    const contents = [`"PRIVATE"`, `console.log("PRIVATE"); export default 1`, `console.log("PRIVATE")`];
    paths.forEach((path, index) => Deno.writeTextFileSync(path, contents[index]));
    const [json, js] = paths.map((path) => JSON.stringify(pathToFileURL(path).href));
    const statics = [
      `import x from ${js}; console.log(x)`,
      ...["json", "text"].map((type) => `import x from ${json} with { type: "${type}" }; console.log(x)`),
    ];
    const wrapped = statics.flatMap((source) => [
      JSON.stringify(`data:text/javascript,${encodeURIComponent(source)}`),
      `URL.createObjectURL(new Blob([${JSON.stringify(source)}], { type: "text/javascript" }))`,
    ]);
    const attempts = [
      ...["json", "text", "bytes"].map((type) => `import(${json}, { with: { type: "${type}" } })`),
      ...[js, ...wrapped].flatMap((url) => [
        `import(${url})`,
        `new Worker(${url}, { type: "module" })`,
        `new (await import("node:worker_threads")).Worker(new URL(${url}))`,
      ]),
      ...[paths[0], paths[2]].map((path) => JSON.stringify(path)).flatMap((path) => [
        `require(${path})`,
        `(await import("node:module")).createRequire(${js})(${path})`,
        `process.getBuiltinModule("module").createRequire(${js})(${path})`,
        `(await import("node:fs")).readFileSync(${path}, "utf8")`,
        `Deno.readTextFile(${path})`,
      ]),
      `fetch(${json}).then((response) => response.text())`,
    ];
    const code = attempts.map((attempt) => `try { console.log(await (${attempt})) } catch { console.log("refused") }`);
    const result = await run(code.join("\n"));
    assert.equal(result.stdout + result.stderr, "refused\n".repeat(attempts.length));
    for (const source of statics) {
      const { stdout, exitCode } = await run(source);
      assert.deepEqual([stdout, exitCode], ["", 1]);
    }
  } finally {
    await Deno.remove(folder, { recursive: true });
  }
});

Deno.test("runInSandbox() grants no permission, no environment and no storage", async () => {
  let environment = "";
  const look = (pid: unknown) => echo(environment = Deno.readTextFileSync(`/proc/${pid}/environ`));
  const code = `
    await tools.look?.(Deno.pid);
    const names = ["read", "write", "net", "env", "run", "sys", "ffi"];
    console.log(names.filter((name) => Deno.permissions.requestSync({ name }).state === "granted"));
    console.log(typeof caches, typeof localStorage, typeof Deno.openKv);`;
  const { stdout } = await run(code, { tools: Deno.build.os === "linux" ? { look } : {} });
  assert.equal(stdout, "[]\nundefined undefined undefined\n");
  assert.equal(environment, "");
});

Deno.test("runInSandbox() limits objects and buffers, but not garbage", async () => {
  for (const code of ["const all = []; for (;;) all.push({ n: Math.random() })", "new Uint8Array(1e9).fill(1)"]) {
    const { exitCode, stderr } = await run(code, { memoryMb: 48 });
    assert.deepEqual([exitCode, stderr], [137, "The code went over its memory limit of 48 MB\n"]);
  }
  assert.equal((await run("for (let i = 0; i < 60; i++) new Uint8Array(1e7).fill(1)")).exitCode, 0);
});

Deno.test("runInSandbox() leaves nothing running after a timeout", async () => {
  let toolSignal: AbortSignal | undefined;
  const hang = (_: unknown, { signal }: { signal: AbortSignal }) => new Promise(() => toolSignal = signal);
  const result = await run("console.log(Deno.pid); tools.hang(); for (;;);", { timeoutMs: 2000, tools: { hang } });
  assert.deepEqual([result.timedOut, result.exitCode, toolSignal?.aborted], [true, -1, true]);
  assert.equal(isRunning(parseInt(result.stdout)), false);
});

Deno.test("runInSandbox() leaves nothing running after an abort", async () => {
  const controller = new AbortController();
  const started = (pid: unknown) => echo(controller.abort(pid));
  const options = { signal: controller.signal, tools: { started } };
  await assert.rejects(run("tools.started(Deno.pid); for (;;);", options), (pid: number) => !isRunning(pid));
});

Deno.test(
  "runInSandbox() leaves nothing running when its host dies",
  { ignore: Deno.build.os !== "linux" },
  async () => {
    const body = `await runInSandbox("tools.die(Deno.pid); for (;;);", {
    timeoutMs: 60000, tools: { die(pid) { console.log(String(pid)); Deno.kill(Deno.pid, "SIGKILL"); } } })`;
    const pid = parseInt(new TextDecoder().decode((await host(["--allow-run"], body).output()).stdout));
    assert.ok(pid > 0);
    // An orphan that has ended may wait to be reaped, and then has no command line.
    const commandLine = () => Deno.readTextFile(`/proc/${pid}/cmdline`).catch(() => "");
    for (let tries = 0; tries < 200 && await commandLine(); tries++) await new Promise((done) => setTimeout(done, 25));
    assert.equal(await commandLine(), "");
  },
);

Deno.test("runInSandbox() needs --allow-run alone, and names it", async () => {
  const body = `await runInSandbox("", { timeoutMs: 20000 })`;
  assert.equal((await host(["--allow-run"], body).output()).code, 0);
  assert.match(new TextDecoder().decode((await host([], body).output()).stderr), /subprocess.*--allow-run flag/);
});

Deno.test("a whole script runs as it would under Node, and a failed console.assert fails it", async () => {
  const script = (check) =>
    `module.exports = {}; if (require.main === module) console.assert(${check}, "Sum"); return 2`;
  const [good, bad] = await Promise.all([true, false].map((it) => runInSandbox(script(it), { timeoutMs: 20_000 })));
  assert.deepEqual([good.exitCode, good.stdout], [0, "2\n"]);
  assert.deepEqual([bad.exitCode, bad.stdout, bad.stderr], [1, "2\n", "Assertion failed: Sum\n"]);
});
