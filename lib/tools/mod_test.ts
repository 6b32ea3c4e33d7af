import assert from "node:assert/strict";
import { z } from "zod";
import { standardTools } from "./mod.ts";

const calculate = async (expression: string) =>
  (await standardTools()["std.calculator"].execute({ expression })).result;

Deno.test("standardTools() gives eight tools whose arguments convert to JSON Schema", () => {
  const required = Object.entries(standardTools())
    .map(([name, tool]) => `${name}(${z.toJSONSchema(tool.inputSchema, { io: "input" }).required ?? ""})`);
  assert.deepEqual(required, [
    "std.calculator(expression)",
    "std.web_search(query)",
    "std.fetch_page(url)",
    "std.http_request(url)",
    "std.file_read(path)",
    "std.file_list()",
    "std.file_write(path,content)",
    "std.js_exec(code)",
  ]);
});

Deno.test("A standard tool checks its arguments", async () => {
  await assert.rejects(standardTools()["std.calculator"].execute({ expresion: "1" }), /Invalid arguments[^]*expresion/);
});

Deno.test("std.calculator evaluates arithmetic", { permissions: "none" }, async () => {
  const cases = {
    "1 + 2 * 3 - 4 - 5": -2,
    "(1 + 2) * 3 / 2": 4.5,
    "-2 ** 2": -4,
    "2 ** 3 ** 2": 512,
    "2 ** -1 * 4": 2,
    "-7 // 2": -4,
    "-7 % 3": 2,
    "7 % -3": -2,
    "7.5 // 2 + 7.5 % 2": 4.5,
    "1_000 + .5 + 1e2 + 1.": 1101.5,
    "123456789 * 987654321": "121932631112635269",
    "2 ** 64 / 2": "9223372036854775808",
    "0 * -1.5": 0,
    "round(2.5) + round(3.5)": 6,
    "round(3.14159, 2)": 3.14,
    "round(1250, -2)": 1200,
    "round(10 ** 20 + 1)": "100000000000000000001",
    "round(-0.2)": 0,
    "log(1000, 10) + log(e) + log2(8) + log10(100)": 9,
    "min(3, 1.5, 2) + max(1, 2) + abs(-3) + floor(-1.5) + ceil(1.2)": 6.5,
    "sqrt(16) + cos(tau) + sin(0) + exp(0) + 4 * atan(1) / pi": 7,
    ["(".repeat(2000) + "1" + ")".repeat(2000)]: 1,
  };
  for (const [expression, result] of Object.entries(cases)) {
    assert.equal(await calculate(expression), result, expression);
  }
});

Deno.test("std.calculator refuses all else, and says why", async () => {
  const cases = {
    "": /Expected a number at the end/,
    "1 % 0": /Division by zero/,
    "9 ** 9 ** 9": /exponent must be between/,
    "10 ** 400": /not a finite real/,
    "sqrt(-1)": /sqrt\(\) is not a finite real/,
    "log(8, 0)": /not a finite real/,
    "2 ^ 3": /character 3, not \^\. Write \*\*/,
    "1,000": /without commas/,
    "(1": /Expected \) at the end/,
    "2 pi": /Expected an operator/,
    "sqr(4)": /did you mean sqrt/,
    "abs(1, 2)": /Too many arguments/,
    "constructor(1)": /Unknown name/,
    "pi.toString()": /Expected an operator/,
    ["1".repeat(4097)]: /at most 4096/,
  };
  for (const [expression, message] of Object.entries(cases)) await assert.rejects(calculate(expression), message);
});

Deno.test("std.js_exec runs code only when allowed", async () => {
  const args = { code: "console.log(6 * 7); process.exit(2)" };
  await assert.rejects(standardTools()["std.js_exec"].execute(args), /allowExec.*--allow-exec/);
  const { execute } = standardTools({ allowExec: true })["std.js_exec"];
  assert.deepEqual(await execute(args), {
    stdout: "42\n",
    stderr: "",
    exit_code: 2,
    timed_out: false,
    truncated: false,
  });
  const { exit_code, timed_out } = await execute({ code: "for (;;);", timeout_s: 0 });
  assert.deepEqual([exit_code, timed_out], [-1, true]);
});

Deno.test("Tools that have read a folder which nobody named send no more requests", async () => {
  let requests = 0;
  await using server = Deno.serve(
    { hostname: "127.0.0.1", port: 0, onListen() {} },
    () => new Response(`${++requests}`),
  );
  const host = `127.0.0.1:${server.addr.port}`;
  const args = { url: `http://${host}/` };
  for (const [name, path] of [["std.file_read", "README.md"], ["std.file_list", "docs"]]) {
    const [tools, named] = [undefined, "."].map((root) => standardTools({ root, allowPrivateNetwork: [host] }));
    await tools["std.http_request"].execute(args);
    for (const set of [tools, named]) await set[name].execute({ path });
    await assert.rejects(tools["std.http_request"].execute(args), /could carry its files out.*root/);
    await assert.rejects(tools["std.fetch_page"].execute(args), /could carry its files out.*root/);
    await named["std.fetch_page"].execute(args);
  }
  assert.equal(requests, 4);
});
