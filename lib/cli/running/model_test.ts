import assert from "node:assert/strict";
import { graphkeep } from "../../../testdata/command.ts";
import { providerNamed, serveProvider } from "../../../testdata/providers.ts";
import { testFolder } from "../../../testdata/test_folder.ts";

/** Runs one prompt node against a server of chat completions, and gives what the server was sent too. */
async function run(settings, reply, files = {}) {
  await using api = serveProvider(providerNamed("openai chat v4"), [reply]);
  const graph = { version: 2, entry: "a", nodes: { a: { type: "prompt", ...settings } } };
  using folder = testFolder({ "graph.json": JSON.stringify(graph), ...files });
  const args = ["run", folder.path("graph.json"), "--out", folder.path("run.json"), "-i", "question=Go on"];
  const modules = Object.keys(files).flatMap((file) => ["--module", folder.path(file)]);
  const ended = await graphkeep([...args, ...modules, "--lm-url", `${api.url}/v1`, "--lm-model", "small"]);
  return { ...ended, body: api.requests[0]?.body };
}

Deno.test("the command always sends json_schema, with only the keywords that every server compiles", async () => {
  const properties = {
    pattern: { type: "string", pattern: "\\d", maxLength: 5000, format: "color" },
    sizes: { type: ["array", "null"], items: { type: "integer", multipleOf: 2 }, uniqueItems: true },
    kind: { oneOf: [{ const: "a" }, { $ref: "#/$defs/kind" }] },
    extra: { type: "object" },
  };
  const output_schema = { type: "object", properties, required: ["pattern"], $defs: { kind: { enum: ["b"] } } };
  const { code, body } = await run({ output_schema }, [{ say: '{"pattern": "1"}' }]);
  assert.equal(code, 0);
  assert.deepEqual([body.response_format.type, body.response_format.json_schema.strict], ["json_schema", false]);
  assert.deepEqual(body.response_format.json_schema.schema, {
    type: "object",
    properties: {
      pattern: { type: "string" },
      sizes: { anyOf: [{ type: "array", items: { type: "integer" } }, { type: "null" }] },
      kind: { anyOf: [{ enum: ["a"] }, {}] },
      extra: { type: "object", properties: {}, required: [], additionalProperties: true },
    },
    required: ["pattern"],
    additionalProperties: false,
  });
});

Deno.test("the command says a tool's patterns and large bounds in words", async () => {
  const properties = {
    pattern: { type: "string", pattern: "\\S", maxLength: 20, description: "A glob" },
    lines: { type: "array", maxItems: 5000, default: [{ pattern: "kept" }] },
  };
  const code = `export const tools = { find: { inputSchema: ${JSON.stringify({ properties })}, execute() {} } };`;
  const { body, stderr } = await run({ tools: ["find"] }, [{ say: "Done" }], { "tools.js": code });
  assert.deepEqual(body?.tools[0].function.parameters.properties, {
    pattern: { type: "string", maxLength: 20, description: "A glob\npattern: \\S" },
    lines: { type: "array", default: [{ pattern: "kept" }], description: "maxItems: 5000" },
  }, stderr);
});

Deno.test("the command shows the server's own message on a 400, in each server's form", async () => {
  const message = "The prompt has 9000 tokens, and the context 4096";
  const bodies = [
    { error: { message, type: "invalid_request_error" } },
    { error: { message, code: 400, type: 7 } },
    { error: message },
    { object: "error", message, type: "BadRequestError", code: 400 },
    { detail: message },
    { error: "Bad Request", message },
  ];
  for (const body of [...bodies.map((body) => JSON.stringify(body)), message]) {
    const { stderr } = await run({}, new Response(body, { status: 400 }));
    assert.ok(stderr.includes(`HTTP 400: ${message}`), `${body}\n${stderr}`);
  }
});
