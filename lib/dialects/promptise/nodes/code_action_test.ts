import assert from "node:assert/strict";
import { codeActionNode, runGraph } from "../../../../mod.ts";
import { mockModel, promptOf } from "../../../../testdata/mock_model.ts";
import { graphOf, runEverywhere } from "../../../../testdata/same_after_loading.ts";
import { testFolder } from "../../../../testdata/test_folder.ts";

const tools = { "math.double": ({ n }) => n * 2, other: () => "other" };
const program = (code) => `Here it is:\n\`\`\`js\n${code}\n\`\`\``;

async function run(options, script) {
  await using mock = await mockModel(script);
  const result = await runGraph(graphOf(codeActionNode("c", options)), { model: mock.model, tools });
  return { ...result, requests: mock.requests };
}

Deno.test("code_action runs the model's program over its tools", async () => {
  const node = codeActionNode("c", { tools: ["math.double"], systemPrompt: "Be exact", resultMarker: "=>" });
  const code =
    'console.log("=>", await tools["math.double"]({ n: 21 }), Object.keys(tools).length); console.log("bye")';
  const { state, steps, requests } = await runEverywhere(graphOf(node), [program(code)], { tools });
  assert.deepEqual([state.messages.at(-1).content, steps[0].toolCalls[0].result], ["42 1", 42]);
  assert.match(promptOf(requests[0]), /^Be exact.*"=>".*tools\["math.double"\]/s);
});

Deno.test("code_action has a failing program mended, as often as allowed", async () => {
  const script = [program("await tools.other(); await tools.other()"), "return await tools.other()"];
  const mended = await run({ maxToolCalls: 1 }, script);
  assert.equal(mended.state.c_output, "other");
  assert.match(mended.requests[1].messages.at(-1).content, /limit of 1 tool calls/);
  assert.match((await run({ maxRepairs: 0, maxToolCalls: 0 }, script)).error.message, /printed no answer/);
  assert.match((await run({ maxRepairs: 0, execTimeout: 0.2 }, ["for (;;);"])).error.message, /after 0.2 seconds/);
});

Deno.test("a mended program does not make a call again", async () => {
  const twice = 'const double = (n) => tools["math.double"]({ n }); const sum = await double(1) + await double(1);';
  const { state, steps } = await run({}, [
    `${twice} oops()`,
    `${twice} return sum + await double(1) + await double(5)`,
  ]);
  assert.deepEqual([state.c_output, steps[0].toolCalls.map(({ args }) => args.n)], ["16", [1, 1, 1, 5]]);
});

Deno.test("code_action gives no tool an id that the program has rounded", async () => {
  const { requests, steps } = await run(
    {},
    ["1234567890123456789", '"1234567890123456789"'].map((id) => `return await tools.other({ id: ${id} })`),
  );
  assert.match(requests[1].messages.at(-1).content, /Give it as a string/);
  assert.deepEqual(steps[0].toolCalls.map(({ args }) => args.id), ["1234567890123456789"]);
});

Deno.test("code_action's program cannot read a file", async () => {
  using folder = testFolder({ "note.json": '"PRIVATE"' });
  const path = JSON.stringify(folder.path("note.json"));
  const result = await run({ maxRepairs: 2 }, [
    `return Deno.readTextFileSync(${path})`,
    `return (await import("file://" + ${path}, { with: { type: "json" } })).default`,
    `import note from ${path} with { type: "json" }; console.log(note)`,
  ]);
  assert.deepEqual([result.status, result.requests.length], ["failed", 3]);
  assert.doesNotMatch(JSON.stringify(result), /PRIVATE/);
});

Deno.test("code_action uses and closes the sandbox that its factory gives", async () => {
  let closed = 0;
  const sandboxFactory = () => ({
    run: (code) => ({ stdout: code.toUpperCase(), stderr: "", exitCode: 0, timedOut: false, truncated: false }),
    close: () => closed++,
  });
  assert.deepEqual([(await run({ sandboxFactory }, [program("elsewhere")])).state.c_output, closed], ["ELSEWHERE", 1]);
});
