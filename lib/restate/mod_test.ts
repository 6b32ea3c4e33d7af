import assert from "node:assert/strict";
import { fileURLToPath } from "node:url";
import { Graph, humanNode, runGraph, stringifyGraph } from "../../mod.ts";
import { graphkeep } from "../../testdata/command.ts";
import { testFolder } from "../../testdata/test_folder.ts";
import { EngineError, RestateEngine, serveWorker } from "./mod.ts";
import { encodeMessage } from "./protocol.ts";

const KEY = "publickeyv1_w7YHemBctH5Ck2nQRQ47iBBqhNHy4FV7t2Usbye2A6f";
const DISCOVER = { headers: { accept: "application/vnd.restate.endpointmanifest.v4+json" } };

/** Stands in for the server's ingress. `replies` answer the requests after the health check, in order. */
function mockIngress(replies) {
  const requests = [];
  let digest;
  const server = Deno.serve({ hostname: "127.0.0.1", port: 0, onListen() {} }, async (request) => {
    const { pathname } = new URL(request.url);
    if (pathname === "/restate/health") return Response.json({});
    requests.push(pathname);
    if (request.body) ({ digest } = await request.json());
    const reply = replies.shift() ?? new Response(null, { status: 503 });
    return reply instanceof Response ? reply : reply(digest);
  });
  return { url: `http://127.0.0.1:${server.addr.port}`, requests, [Symbol.asyncDispose]: () => server.shutdown() };
}

Deno.test("a worker that others could reach refuses to start without signing keys", async () => {
  const { serve } = Deno;
  Deno.serve = () => assert.fail("It began to listen");
  try {
    for (
      const hostname of ["0.0.0.0", "::", "", "192.0.2.1", "::ffff:192.0.2.1", "localhost.example", "127.0.0.1.example"]
    ) {
      assert.throws(() => serveWorker({ hostname }), /request signing/, hostname);
    }
    assert.throws(() => serveWorker({ advertise: "https://pool.example" }), /request signing/);
    assert.throws(() => serveWorker({ signingKeys: ["nonsense"] }), /signing key is malformed/);
    const { code, stderr } = await graphkeep(["worker", "--host", "0.0.0.0", "--no-register"]);
    assert.equal(code, 2);
    assert.match(stderr, /--signing-key/);
  } finally {
    Deno.serve = serve;
  }
});

Deno.test("a worker listens on loopback, and with a signing key refuses unsigned requests", async () => {
  for (const [signingKeys, status] of [[[], 200], [[KEY], 401]]) {
    const worker = serveWorker({ port: 0, signingKeys });
    assert.equal(new URL(worker.url).hostname, "127.0.0.1");
    const response = await fetch(`${worker.url}discover`, DISCOVER);
    await response.body.cancel();
    await worker.close();
    assert.equal(response.status, status);
  }
});

Deno.test("a client waits out a server that is busy or restarting, and starts nothing twice", async () => {
  const graph = new Graph().addNode(humanNode("ask")).setEntry("ask");
  const result = await runGraph(graph);
  await using ingress = mockIngress([
    new Response("<html>", { status: 502 }),
    Response.json({ message: "previously accepted" }, { status: 409 }),
    (digest) => new Response(encodeMessage({ result, restored: 0, digest })),
  ]);
  const engine = new RestateEngine(ingress.url, { patience: 0.3 });
  assert.deepEqual(await engine.run(await stringifyGraph(graph), { id: "x" }), result);
  assert.deepEqual(
    ingress.requests,
    ["/Graphkeep/x/run", "/Graphkeep/x/run", "/restate/workflow/Graphkeep/x/attach"],
  );
  await assert.rejects(engine.attach("x"), (error) => error instanceof EngineError && error.status === 503);
});

Deno.test("a client sends no credential for the server to journal, and a worker sends its token to the admin port", async () => {
  const sent = [];
  const fetch = (_, { headers }) => (sent.push(...Object.keys(headers)), Promise.resolve(Response.json({})));
  await new RestateEngine("http://127.0.0.1", { fetch, token: "abc" }).check("");
  assert.deepEqual(sent, ["content-type"]);

  const tokens = [];
  await using admin = Deno.serve({ hostname: "127.0.0.1", port: 0, onListen() {} }, ({ headers }) => {
    tokens.push(headers.get("authorization"));
    return Response.json({});
  });
  const worker = serveWorker({ port: 0 });
  await worker.register(`http://127.0.0.1:${admin.addr.port}`, { token: "abc" }).finally(worker.close);
  assert.deepEqual(tokens, ["Bearer abc", "Bearer abc"]);
});

Deno.test("a client refuses what it cannot send, before any request", async () => {
  await using ingress = mockIngress([]);
  const engine = new RestateEngine(ingress.url);
  await assert.rejects(engine.run(new Graph()), /Save it with stringifyGraph/);
  await assert.rejects(engine.run("", { id: "../other" }), /letters, digits/);
  await assert.rejects(engine.attach("../other"), /not the id/);
  await assert.rejects(engine.run("", { inputs: { f() {} } }), /inputs\.f: A function in data cannot be saved/);
  await assert.rejects(engine.run("", { inputs: { big: "x".repeat(31 << 20) } }), /limit on Restate is 30 MiB/);
  assert.throws(() => new RestateEngine("localhost:8080"), /must start with http/);
  assert.throws(() => new RestateEngine("http://me:pass@localhost"), /cannot hold a password/);
  assert.deepEqual(ingress.requests, []);
});

Deno.test("run --engine says where a worker's flag belongs, and fails at once when no server answers", async () => {
  using folder = testFolder({ "g.yaml": "nodes: {a: {kind: template, template: Hi, out: said}}" });
  const ingress = mockIngress([]);
  await ingress[Symbol.asyncDispose]();
  for (
    const [flags, message] of [
      [["--engine", ingress.url], /Nothing answers at/],
      [["--engine", ingress.url, "--trust"], /Give --trust to graphkeep worker/],
      [["--engine", ingress.url, "--thread", "x"], /Drop --store and --thread/],
    ]
  ) {
    const { code, stderr } = await graphkeep(["run", folder.path("g.yaml"), ...flags]);
    assert.equal(code, 2);
    assert.match(stderr, message);
  }
});

Deno.test("only ./restate leads Deno to download the SDK", async () => {
  const needsSdk = async (path) => {
    const args = ["info", "--json", fileURLToPath(new URL(path, import.meta.url))];
    const { stdout } = await new Deno.Command(Deno.execPath(), { args }).output();
    return JSON.parse(new TextDecoder().decode(stdout)).modules.some(({ specifier }) =>
      specifier.includes("@restatedev")
    );
  };
  assert.deepEqual(await Promise.all(["../../mod.ts", "../cli/mod.ts", "./mod.ts"].map(needsSdk)), [
    false,
    false,
    true,
  ]);
});
