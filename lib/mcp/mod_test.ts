import assert from "node:assert/strict";
import {
  createMcpHandler,
  InMemoryTransport,
  WebStandardStreamableHTTPServerTransport,
} from "@modelcontextprotocol/server";
import { Chain, chainOutcome, parseGraph, runGraph, secret, stringifyGraph, stringifyResult } from "../../mod.ts";
import { graphkeep } from "../../testdata/command.ts";
import { PHOTO, STDIO_SERVER, testServer } from "../../testdata/mcp_server.ts";
import { scriptedModel } from "../../testdata/scripted_model.ts";
import { stored } from "../../testdata/runs.ts";
import { assertRefused } from "../../testdata/refusals.ts";
import { testFolder } from "../../testdata/test_folder.ts";
import { addressOf } from "../nodes/services.ts";
import { mcp } from "./mod.ts";

const ADDING = { toolName: "add", arguments: { a: 1, b: 0 }, argumentMapping: { b: "$inputs.b" } };
const calling = (server, options = ADDING) => new Chain().mcp(1, "Call", { server, ...options }).toGraph();
const address = (server) => addressOf({ transport: "stdio", ...server });
const services = [mcp({ allow: [address(STDIO_SERVER)], env: { GIVEN: "yes" } })];

/** A server on loopback that notes each request. */
function serve(handle) {
  const requests = [];
  const server = Deno.serve({ hostname: "127.0.0.1", port: 0, onListen() {} }, (request) => {
    requests.push({ method: request.method, authorization: request.headers.get("authorization") });
    return handle(request);
  });
  return { url: `http://127.0.0.1:${server.addr.port}/mcp`, requests, [Symbol.asyncDispose]: () => server.shutdown() };
}

async function streamableServer() {
  const transport = new WebStandardStreamableHTTPServerTransport({ sessionIdGenerator: () => crypto.randomUUID() });
  await testServer().connect(transport);
  return serve((request) => transport.handleRequest(request));
}

Deno.test("an mcp step calls an allowed stdio server, and its replay needs none", async () => {
  const graph = calling(STDIO_SERVER);
  const result = await runGraph(graph, { inputs: { b: 2 }, services });
  assert.deepEqual(chainOutcome(result).history, ["Step 1. Call [MCP: local/add]\nResult: The sum is 3\n"]);
  assert.deepEqual(result.state.step_1, { sum: 3 });
  assert.deepEqual((await runGraph(graph, { replay: result })).state, result.state);
});

Deno.test("a started server gets the caller's env option, and no other variable of ours", async () => {
  Deno.env.set("MCP_TEST_PRIVATE", "private");
  const graph = new Chain()
    .mcp(1, "Given", { server: STDIO_SERVER, toolName: "env", arguments: { name: "GIVEN" } })
    .mcp(2, "Private", { server: STDIO_SERVER, toolName: "env", arguments: { name: "MCP_TEST_PRIVATE" } })
    .toGraph();
  assert.deepEqual((await runGraph(graph, { services })).state, { messages: [], step_1: "yes", step_2: "unset" });
});

Deno.test("a server is started or reached only if its whole address is allowed", async () => {
  using folder = testFolder({});
  await using web = await streamableServer();
  const mark = `${folder.path()}/started`;
  const other = { ...STDIO_SERVER, args: ["eval", `Deno.writeTextFileSync(${JSON.stringify(mark)}, "")`] };
  const servers = [other, { serverName: "local", transport: "http", url: web.url }];
  for (const given of [[], [mcp({ allow: ["local", Deno.execPath(), address(STDIO_SERVER), `${web.url}/more`] })]]) {
    for (const server of servers) {
      assert.match((await runGraph(calling(server), { services: given })).error.message, /local is not allowed/);
    }
  }
  assert.deepEqual([[...Deno.readDirSync(folder.path())], web.requests], [[], []]);
  assert.notEqual(address({ command: "a", args: ["b c"] }), address({ command: "a", args: ["b", "c"] }));
});

Deno.test("a tool's error, a timeout and a server that exits each fail the step with the cause", async () => {
  const broken = { serverName: "broken", command: Deno.execPath(), args: ["eval", "console.error('No licence')"] };
  const results = await Promise.all([
    runGraph(calling(STDIO_SERVER, { toolName: "fail" }), { services }),
    runGraph(calling(STDIO_SERVER, { toolName: "hang", timeout: 0.5 }), { services }),
    runGraph(calling(broken), { services: [mcp({ allow: [address(broken)] })] }),
  ]);
  [/Out of stock/, /Timed out after 0.5 s/, /broken failed[^]*No licence/].forEach((cause, index) =>
    assert.match(results[index].error.message, cause)
  );
});

Deno.test("over HTTP, a secret header is sent, stays out of files and results, and the session is ended", async () => {
  await using web = await streamableServer();
  const headers = { Authorization: secret("TOKEN") };
  const text = await stringifyGraph(calling({ serverName: "web", transport: "http", url: web.url, headers }), {
    format: "chain",
  });
  const secrets = { TOKEN: "Bearer 0123456789" };
  const result = await runGraph(await parseGraph(text), {
    inputs: { b: 4 },
    secrets,
    services: [mcp({ allow: [web.url] })],
  });
  assert.deepEqual(result.state.step_1, { sum: 5 });
  assert.ok(web.requests.every(({ authorization }) => authorization === secrets.TOKEN));
  assert.ok(web.requests.some(({ method }) => method === "DELETE"));
  assert.doesNotMatch(text + await stringifyResult(result), /0123456789/);
});

Deno.test("a server that speaks only the newest protocol works, over stdio and HTTP", async () => {
  const handler = createMcpHandler(testServer, { legacy: "reject" });
  await using web = serve((request) => handler.fetch(request));
  const program = { ...STDIO_SERVER, args: [...STDIO_SERVER.args, "newest"] };
  const services = [mcp({ allow: [web.url, address(program)] })];
  const remote = { serverName: "web", transport: "http", url: web.url };
  const counts = [];
  for (const server of [program, remote, remote]) {
    const { state, error } = await runGraph(calling(server), { inputs: { b: 2 }, services });
    assert.deepEqual(state.step_1, { sum: 3 }, error?.message);
    counts.push(web.requests.splice(0).length);
  }
  assert.equal(counts[2], counts[1] - 1, "The older handshake is not tried again");
});

Deno.test("an image stays an image, in the step's output and for a model that is shown the result", async () => {
  const graph = new Chain()
    .mcp(1, "Photo", { server: STDIO_SERVER, toolName: "photo" })
    .llm(2, "Look", { aim: "Say what is wrong", dependencies: [1] })
    .toGraph();
  const model = scriptedModel("A crack");
  const result = await stored(await runGraph(graph, { services, model }));
  const { files: [{ label, ...file }], result: text } = result.steps[0].output;
  assert.deepEqual([file, text], [{ mediaType: "image/png", data: PHOTO }, `The lid\n${label}`]);
  const [words, image] = model.seen[0].at(-1).content;
  assert.deepEqual([words.text.includes(PHOTO), image.type, image.mediaType, image.data], [
    false,
    "file",
    "image/png",
    PHOTO,
  ]);
  assert.deepEqual((await runGraph(graph, { replay: result })).state, result.state);
});

Deno.test("an error is never blank", async () => {
  const failureOf = async (server, toolName, allowed = services) =>
    (await runGraph(calling(server, { toolName }), { services: allowed })).error.message;
  assert.match(await failureOf(STDIO_SERVER, "failInSilence"), /failInSilence failed, and did not say why/);
  assert.match(await failureOf(STDIO_SERVER, "failWithData"), /failed: \{"left":0\}/);
  const answers = [
    [() => new Response(null, { status: 502 }), /HTTP 502/],
    [({ id }) => Response.json({ jsonrpc: "2.0", id, error: { code: -32603, message: "" } }), /code -32603/],
  ];
  for (const [answer, expected] of answers) {
    await using web = serve(async (request) => answer(await request.json()));
    const server = { serverName: "web", transport: "http", url: web.url };
    assert.match(await failureOf(server, "add", [mcp({ allow: [web.url] })]), expected);
  }
});

Deno.test("a redirect to a server that was not allowed is not followed", async () => {
  await using other = await streamableServer();
  await using web = serve(() => Response.redirect(other.url, 307));
  for (const transport of ["http", "sse"]) {
    const graph = calling({ serverName: "web", transport, url: web.url });
    assert.equal((await runGraph(graph, { services: [mcp({ allow: [web.url] })] })).status, "failed");
  }
  assert.deepEqual(other.requests, []);
});

Deno.test("the older SSE transport works", async () => {
  const [near, far] = InMemoryTransport.createLinkedPair();
  await testServer().connect(far);
  await using web = serve(async (request) => {
    if (request.method === "POST") return (await near.send(await request.json()), new Response(null, { status: 202 }));
    const events = new ReadableStream({
      start(stream) {
        stream.enqueue("event: endpoint\ndata: /messages\n\n");
        near.onmessage = (message) => stream.enqueue(`data: ${JSON.stringify(message)}\n\n`);
      },
    });
    return new Response(events.pipeThrough(new TextEncoderStream()), {
      headers: { "content-type": "text/event-stream" },
    });
  });
  const graph = calling({
    serverName: "old",
    transport: "sse",
    url: web.url,
    headers: { Authorization: secret("T", "t") },
  });
  assert.deepEqual((await runGraph(graph, { inputs: { b: 6 }, services: [mcp({ allow: [web.url] })] })).state.step_1, {
    sum: 7,
  });
  assert.ok(web.requests.every(({ authorization }) => authorization === "t"));
});

Deno.test("a credential in clear is refused, in code and in a file, without being shown", async () => {
  const server = { serverName: "web", transport: "http", url: "https://example.com/mcp" };
  const harmless = [
    { headers: { "X-Author": "me" }, url: "https://a.b/?keyword=x&max_tokens=1" },
    { args: ["--auth-mode", "oauth", "--no-token", "x", "--header", "Authorization:${AUTH}", "postgres://me@a.b/c"] },
    { args: ["--token", secret("TOKEN")] },
  ];
  for (const more of harmless) calling({ ...server, ...more });
  const lines = [["--api-key", "abc"], ["--token=abc"], ["API_KEY=abc"], ["X: Bearer abc"], ["postgres://u:abc@a.b/c"]];
  const clear = [{ headers: { "X-Api-Key": "abc" } }, { headers: { X: "Bearer abc" } }, { url: "https://u:abc@a.b" }];
  for (const more of [...clear, { url: "https://a.b/?key=abc" }, ...lines.map((args) => ({ args }))]) {
    await assertRefused(
      () => calling({ ...server, ...more }),
      "invalid_value",
      "nodes.step_1.server",
      /^(?!.*abc).*secret\(/,
    );
  }
  const step_config = { server: { server_name: "web", headers: { Authorization: "abc" } }, tool_name: "add" };
  const text = JSON.stringify({ steps: [{ number: 1, title: "Call", step_type: "mcp", step_config }] });
  await assertRefused(parseGraph(text), "invalid_value", "steps.0.step_config.server", /Authorization is a credential/);
  const pasted = text.replace('"headers":{"Authorization"', '"env":{"API_KEY"');
  await assertRefused(parseGraph(pasted), "invalid_value", "steps.0.step_config.server", /^API_KEY is a credential/);
});

Deno.test("the refusal of a server hides a secret in its command line, quotes and all", async () => {
  const graph = calling({ serverName: "local", command: "server", args: [secret("KEY", 'a "0123456789"')] });
  assert.match((await runGraph(graph)).error.message, /^(?!.*0123).*not allowed/);
  using folder = testFolder({
    "chain.yaml": await stringifyGraph(calling({ serverName: "local", command: "a\\b" })),
  });
  const { stderr } = await graphkeep(["run", `${folder.path()}/chain.yaml`, "--out", `${folder.path()}/result.json`]);
  assert.ok(stderr.includes(`pass --allow-mcp '${address({ command: "a\\b", args: [] })}'`), stderr);
});

Deno.test("an answer stands when the server never ends the session", async () => {
  const transport = new WebStandardStreamableHTTPServerTransport({ sessionIdGenerator: () => crypto.randomUUID() });
  await testServer().connect(transport);
  const { promise, resolve } = Promise.withResolvers();
  await using web = serve((request) => request.method === "DELETE" ? promise : transport.handleRequest(request));
  const graph = calling({ serverName: "web", transport: "http", url: web.url }, { ...ADDING, timeout: 10 });
  const result = await runGraph(graph, { inputs: { b: 1 }, services: [mcp({ allow: [web.url] })] });
  resolve(new Response());
  await transport.close();
  assert.deepEqual(result.state.step_1, { sum: 2 });
});

Deno.test("the command names the flag that allows a server, and honours it", async () => {
  using folder = testFolder({ "chain.json": await stringifyGraph(calling(STDIO_SERVER), { format: "chain" }) });
  const args = ["run", `${folder.path()}/chain.json`, "-i", "b:=2", "--out", `${folder.path()}/result.json`];
  assert.ok((await graphkeep(args)).stderr.includes(`pass --allow-mcp '${address(STDIO_SERVER)}'`));
  assert.equal((await graphkeep([...args.slice(0, 4), "--allow-mcp", address(STDIO_SERVER)])).stdout, "The sum is 3\n");
});

Deno.test("the main export never reaches the SDK", async () => {
  const { stdout } = await new Deno.Command(Deno.execPath(), {
    args: ["info", "--json", `${import.meta.dirname}/../../mod.ts`],
  }).output();
  const specifiers = JSON.parse(new TextDecoder().decode(stdout)).modules.map(({ specifier }) => specifier).join();
  assert.match(specifiers, /tool_steps\.ts/);
  assert.doesNotMatch(specifiers, /modelcontextprotocol/);
});
