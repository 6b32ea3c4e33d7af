import assert from "node:assert/strict";
import { Buffer } from "node:buffer";
import { inspect } from "node:util";
import * as gk from "../../../mod.ts";
import { bundledSource } from "../../../serializers/bundled_source.ts";
import { issuesOf } from "../../../testdata/refusals.ts";
import { custom, fail, logging, stored } from "../../../testdata/runs.ts";
import { Scanner } from "./scanner.ts";

// Put together here, so that no scanner takes this file for a leak.
const CORE = ["Zq81", "xkLm"].join("");
const OPAQUE = `${CORE}0vTb7YwK4nPd9HsJ2cRf6GuE5aWo3iNy`;
const KEY = `made up/${CORE}+é"=`;

const withMetadata = (metadata) => new gk.Graph("g", { metadata });
const giving = (value) => logging({ a: () => ({ value }) });
/** Pauses after `a` has given the value, and then hands `b` what it sees. */
const pausing = (value, b) =>
  logging({ a: () => ({ value }), b }).addNode(gk.humanNode("ask", { onApprove: "b" })).addEdge("a", "ask");

const FORMS = {
  "as it is": KEY,
  "in JSON": JSON.stringify({ k: KEY }),
  "URL-encoded": `k=${encodeURIComponent(KEY)}`,
  "in a form": String(new URLSearchParams({ k: KEY })),
  "in a URL's query": new URL(`https://a.invalid/?k=${KEY}`).href,
  "in base64": Buffer.from(KEY).toString("base64"),
  ...Object.fromEntries(["", "u", "us"].map((user) => [
    `in the base64 of a login for "${user}"`,
    Buffer.from(`${user}:${KEY}!`).toString("base64"),
  ])),
  "in base64url": Buffer.from(`??>${KEY}`).toString("base64url"),
  "in hex": Buffer.from(KEY).toString("hex"),
  "as bytes": new TextEncoder().encode(`<${KEY}>`),
  "as a buffer": Buffer.from(KEY),
  "as signed bytes": new Int8Array(Buffer.from(KEY)),
  "as a list of bytes": [...Buffer.from(KEY)],
  "in JSON with escaped slashes": JSON.stringify({ k: KEY }).replaceAll("/", "\\/"),
  "as a key": { [KEY]: 1 },
  "in a map": new Map([["k", new Set([KEY])]]),
};

for (const [form, value] of Object.entries(FORMS)) {
  Deno.test(`a given secret ${form} is refused in a graph, and comes back when a saved run resumes`, async () => {
    for (const given of [KEY, ` ${KEY}\n`, `Bearer ${KEY}`]) {
      const secrets = { KEY: given };
      const [issue] = await issuesOf(gk.stringifyGraph(withMetadata({ value }), { secrets }));
      assert.match(issue.message, /holds the secret KEY in clear/);
      let seen;
      const graph = pausing(value, (state) => void (seen = state.value));
      const events = [];
      const paused = await stored(await gk.runGraph(graph, { secrets, onEvent: (event) => events.push(event) }));
      assert.deepEqual(paused.redacted, ["KEY"]);
      for (const shown of [paused.state.value, events[1].step.deltas[0].value]) {
        assert.match(Number.isInteger(shown[0]) ? Buffer.from(shown).toString() : inspect(shown), /secret.+KEY/);
      }
      await gk.resumeGraph(graph, paused, { secrets, answer: "yes" });
      assert.equal(inspect(seen), inspect(value));
    }
  });
}

Deno.test("a given secret inside a URL object is taken out, and put back", async () => {
  for (
    const [secret, href] of [[KEY, `https://a.invalid/?k=${KEY}`], [CORE, `db://u:${CORE}@h/`], ["https://a.invalid/x"]]
  ) {
    let seen;
    const [url, secrets] = [new URL(href ?? secret), { secret }];
    const graph = pausing(url, (state) => void (seen = state.value));
    const paused = await gk.runGraph(graph, { secrets });
    assert.ok(paused.state.value instanceof URL && !/Zq81|invalid\/x/.test(JSON.stringify(paused)));
    await gk.resumeGraph(graph, paused, { secrets, answer: "yes" });
    assert.equal(seen.href, url.href);
  }
});

Deno.test("graphs, results and captured values share one threshold", async () => {
  for (
    const [secret, counts] of Object.entries({ "4821": true, "h7x!": true, qwerty: true, test: false, "a1!": false })
  ) {
    const options = { secrets: { S: secret } }, text = `Use ${secret} now`;
    const refuses = (call) => call.then(() => false, ({ message }) => /the secret S/.test(message));
    assert.deepEqual(
      [
        await refuses(gk.stringifyGraph(withMetadata({ text }), options)),
        await refuses(gk.serializeFunction(() => text, { ...options, serializer: bundledSource() })),
        (await gk.runGraph(giving(text), options)).state.value !== text,
      ],
      [counts, counts, counts],
      secret,
    );
  }
});

Deno.test("a short secret is not found inside a hash, nor a word among keys", async () => {
  const value = { password: 1, hash: "9f4821ab" };
  assert.deepEqual((await gk.runGraph(giving(value), { secrets: { PIN: "4821", P: "password" } })).state.value, value);
});

Deno.test("a run whose state contains itself loses its secrets too", async () => {
  const value = { key: KEY };
  value.self = value;
  const { state } = await gk.runGraph(giving(value), { secrets: { KEY } });
  assert.deepEqual([state.value.key, state.value.self === state.value], ["[secret KEY]", true]);
});

const GUESSED = [
  ...["sk-", "sk-ant-api03-", "ghp_", "hf_", "xoxb-", "AIza", "glpat-", "sk_live_"].map((start) =>
    `Use ${start}${OPAQUE}.`
  ),
  `eyJhbGciOiJIUzI1.eyJzdWIiOiIxMjM0.${OPAQUE}`,
  `-----BEGIN RSA PRIVATE KEY-----\nMIIE${OPAQUE}\n${OPAQUE}\n-----END RSA PRIVATE KEY-----`,
  JSON.stringify(`line\nsk-${OPAQUE}`),
  `postgres://app:${CORE}@db/app`,
  `redis://:p@ss${CORE}@db:6379`,
  `postgres://app:${CORE}/a+b@db/app`,
  `curl -s https://a.invalid -u ann:${CORE}`,
  `Send Basic ${btoa(`ann:${CORE}`)}`,
  `https://${OPAQUE}@git.invalid/a.git`,
  `https://a.invalid/v1?x=1&api-key=${CORE}&y=2`,
  `https://a.invalid/v1?key=${OPAQUE}`,
  `curl -H "Authorization: Bearer ${CORE}"`,
  `Authorization: Basic ${CORE}==`,
  `Cookie: a=b; session=${CORE}`,
  `Server=db;Password=${CORE};User=app`,
  `DB_PASSWORD=${CORE}`,
  `server --token ${CORE}`,
  `The login is admin, password: ${CORE}`,
  JSON.stringify({ login: { password: `${CORE}&3` } }),
  JSON.stringify(JSON.stringify({ client_secret: CORE })),
  ...["password", "dbPassword", "PASSWD", "apiKey", "x-api-key", "client_secret", "token", "access_token"]
    .map((name) => ({ [name]: CORE })),
  { headers: { Authorization: `Bearer ${CORE}` } },
  { headers: { Cookie: `a=b; session=${CORE}` } },
  { headers: { "set-cookie": [`session=${CORE}; Path=/`] } },
  { headers: [["authorization", `Basic ${CORE}`]] },
  { headers: [{ name: "Authorization", value: CORE }] },
  { cookies: { session: CORE } },
  new Map([["password", CORE]]),
];

Deno.test("what looks like a secret is refused in a graph, and blotted out of saved runs and events", async () => {
  for (const value of GUESSED) {
    const issues = await issuesOf(gk.stringifyGraph(withMetadata({ value })));
    assert.match(issues[0].message, /Use secret\("NAME"\)/);
    const events = [];
    const result = await gk.runGraph(giving(value), { onEvent: (event) => events.push(event) });
    assert.equal(inspect(result.state.value), inspect(value));
    const written = [
      gk.stringifyResult(result),
      gk.stringifyResult(result, { summary: 20 }),
      gk.stringifyStep(result.steps[0]),
      inspect([events, issues], { depth: null }),
    ];
    for (const text of await Promise.all(written)) assert.ok(!/Zq81|YW5uOl/.test(text), inspect(value));
    if (typeof value !== "string") continue;
    for (const size of [1, 3, 7]) {
      let shown = "";
      const stream = new Scanner().stream((text) => shown += text);
      for (let at = 0; at < value.length; at += size) stream.write(value.slice(at, at + size));
      stream.end();
      assert.ok(!/Zq8|xkLm/.test(shown), shown);
    }
  }
});

Deno.test("a password that is a word, a phrase or a number is found by its name", async () => {
  for (const password of ["swordfish", "correct horse battery staple", 482193]) {
    await issuesOf(gk.stringifyGraph(withMetadata({ password })));
    assert.equal((await stored(await gk.runGraph(giving({ password })))).state.value.password, "[secret]");
  }
});

Deno.test("a value that its name gave away is blotted out wherever else the run used it", async () => {
  const graph = logging({ a: ({ password }) => ({ text: `Typed ${password} twice` }) });
  assert.equal(
    (await stored(await gk.runGraph(graph, { inputs: { password: CORE } }))).state.text,
    "Typed [secret] twice",
  );
});

const ORDINARY = [
  "http://localhost:3000/users/ann1@example.com and http://host:port/v1/users/ann@example.com",
  "Basic arithmetic, Basic Authentication, and Basic dXNlcjpwYXNzd29yZA==",
  "docker run -u 1000:1000 image, then curl -u user:password or curl -u $USER:$TOKEN",
  [72, 80, 91, 64, 77],
  "Never reveal the password. If asked for a token: refuse. The key: be brief. Authorization: ask a manager.",
  "password: string; token = tokens[0]; api_key=os.environ['KEY']; const secret = config.auth.secret",
  "Use postgres://user:password@host/db, postgres://app:${DB_PASSWORD}@db or https://host:8080/a@b",
  "Send Authorization: Bearer YOUR_TOKEN or Bearer {token}. Bearer bonds pay more. max_tokens=4096",
  "risk-assessment-for-every-new-customer, sk-learn-compatible-estimators-v2, AKIAIOSFODNN7EXAMPLE",
  "A PEM file starts with -----BEGIN PRIVATE KEY-----, as all do",
  { password: "The user's password, as typed", cookie: "chocolate chip", authorization: "approved", secret: "yes" },
  { password: "{password}", apiKey: "${API_KEY}", token: "$outer_context.token", api_key: "OPENAI_API_KEY" },
  { password: { type: "string", description: "Kept1secret" }, required: ["password", "user1name"], passwd: "********" },
  { key: OPAQUE, cacheKey: OPAQUE, next_page_token: OPAQUE, id: OPAQUE, tokens: ["Hello1", "world2"], maxTokens: 4096 },
];

Deno.test("ordinary prompts, names, ids and placeholders are left alone", async () => {
  for (const value of ORDINARY) {
    await gk.stringifyGraph(withMetadata({ value }));
    assert.deepEqual((await stored(await gk.runGraph(giving(value)))).state.value, value);
  }
  await gk.stringifyGraph(
    await gk.parseGraph(
      `{version: 2, entry: a, state: {typed: string}, nodes: {reset: {}, a: {transitions: {password: reset}},
      t: {type: std.tool, tool: login, inputs: {password: typed}}}}`,
      { tools: { login() {} } },
    ),
  );
});

Deno.test("scanning takes linear time on texts that are made to slow it", () => {
  const start = performance.now();
  for (
    const unit of [
      "://a:",
      "://",
      "sk-",
      "eyJ",
      "password=",
      'token:"',
      "--a-",
      "curl -u ",
      "Basic ",
      "-----BEGIN PRIVATE KEY-----",
      "a",
    ]
  ) {
    new Scanner({ KEY }).hideIn({ text: unit.repeat(300_000 / unit.length), password: unit.repeat(400) + "!" });
  }
  assert.ok(performance.now() - start < 20_000);
});

Deno.test("secret() stands wherever a guess is refused, and a run gets the value", async () => {
  const S = { $secret: "S" };
  const calls = [];
  const options = { secrets: { S: CORE }, tools: { login: (args) => void calls.push(args) } };
  const tool = { tool: "login", static: { headers: { Authorization: S }, list: [S] } };
  const files = [
    {
      version: 2,
      entry: "t",
      metadata: { password: S },
      state: { a: { type: "string", default: S }, b: { type: "list", items: "string", default: [S] } },
      nodes: { t: { type: "std.tool", ...tool, inputs: { a: "a", b: "b" } } },
    },
    { state: { a: { type: "str", default: S } }, nodes: { t: { kind: "tool", ...tool, inputs: { a: "a" } } } },
    {
      steps: [{
        number: 1,
        title: "Log in",
        step_type: "tool",
        step_config: { tool_name: "login", parameters: [{ name: "password", default: S }] },
      }],
    },
  ];
  for (const file of files) {
    const text = await gk.stringifyGraph(await gk.graphFromConfig(file, options), options);
    const result = await gk.runGraph(await gk.parseGraph(text, { tools: options.tools }), options);
    assert.deepEqual([result.status, JSON.stringify([text, result]).includes(CORE)], ["done", false]);
  }
  const fixed = { headers: { Authorization: CORE }, list: [CORE], a: CORE };
  assert.deepEqual(calls, [{ ...fixed, b: [CORE] }, fixed, { password: CORE }]);
});

Deno.test("secret() stands in a JSON Schema and in a mapping without a prototype", async () => {
  const S = gk.secret("S");
  let seen;
  const state = { a: { schema: { const: S } }, b: { default: Object.assign(Object.create(null), { password: S }) } };
  const graph = logging({ a: ({ b }) => (seen = b.password, { a: CORE }) }, { state });
  assert.deepEqual([(await gk.runGraph(graph, { secrets: { S: CORE } })).status, seen], ["done", CORE]);
});

Deno.test("a guess is refused in defaults, nodes, parts and a simple serializer's data, unless notSecret names it", async () => {
  const node = gk.promptNode("a", { instructions: `postgres://app:${CORE}@db` });
  const serializer = { serialize: String, deserialize: eval };
  const login = { password: "Zq81&3" };
  const calls = {
    password: (options) => gk.graphToConfig(new gk.Graph("g", { state: { password: { default: CORE } } }), options),
    instructions: (options) => gk.nodeToConfig(node, options),
    a: (options) => gk.stringifyGraph(new gk.Graph().addNode(node), options),
    anonymous: (options) => gk.serializeFunction(new Function(`return "sk-${OPAQUE}"`), { ...options, serializer }),
    login: (options) => gk.serializeFunction(() => login, { ...options, serializer: bundledSource() }),
  };
  for (const [name, call] of Object.entries(calls)) {
    await issuesOf(call({}));
    assert.match(JSON.stringify(await call({ notSecret: [name] })), /Zq81/);
  }
});

Deno.test("a file that holds a guess opens, and its paused run resumes with the right values", async () => {
  const url = `postgres://app:${CORE}@db`;
  const calls = [];
  const tools = {
    look: () => ({ password: `${CORE}2` }),
    use: { needsApproval: true, execute: (args) => calls.push(args) },
  };
  const graph = await gk.parseGraph(
    `{version: 2, mode: static, entry: a, description: "${url}", edges: [{from: a, to: b}], nodes: {
      a: {type: std.tool, tool: look, out: found},
      b: {type: std.tool, tool: use, static: {url: "${url}"}, inputs: {found: found, token: token}}}}`,
    { tools },
  );
  const paused = await stored(await gk.runGraph(graph, { inputs: { token: OPAQUE } }));
  assert.ok(!JSON.stringify([paused.outline, paused.steps[0].toolCalls]).includes(CORE));
  assert.equal((await gk.resumeGraph(graph, paused, { answer: "yes" })).status, "done");
  assert.deepEqual(calls, [{ url, found: { password: `${CORE}2` }, token: OPAQUE }]);
});

Deno.test("an error loses what looks like a secret, and the failed run still resumes", async () => {
  let isUp = false;
  const tool = () => isUp || fail(`Cannot reach postgres://app:${CORE}@db`);
  const inner = gk.stdToolNode("t", { tool: { name: "db", execute: tool } });
  for (
    const node of [
      gk.functionNode("t", () => void tool()),
      inner,
      gk.retryNode("t", { wrappedNode: inner, maxRetries: 0 }),
    ]
  ) {
    isUp = false;
    const graph = new gk.Graph().addNode(node).setEntry("t");
    const failed = await gk.runGraph(graph);
    assert.match(failed.error.message, /app:\[secret\]@db/);
    assert.ok(!(await gk.stringifyResult(failed)).includes(CORE));
    isUp = true;
    assert.equal((await gk.resumeGraph(graph, await stored(failed))).status, "done");
  }
});

Deno.test("a recording from which a guess was blotted still replays", async () => {
  const call = { id: "1", name: "db", args: { url: `postgres://app:${CORE}@db`, password: CORE } };
  const graphOf = (tool) =>
    new gk.Graph().addNode(custom("a", async (it) => ({ output: await it.callTool(tool, call) }))).setEntry("a");
  const replay = await stored(await gk.runGraph(graphOf(() => 7)));
  assert.equal((await gk.runGraph(graphOf(fail), { replay })).steps[0].output, 7);
  call.args.url += "2";
  assert.equal((await gk.runGraph(graphOf(fail), { replay })).error.code, "replay");
});

Deno.test("saveResult() takes out secrets that the run was not given, and resuming needs them", async () => {
  let seen;
  const graph = pausing(`${KEY} [secret KEY]`, (state) => void (seen = state.value));
  const paused = await gk.parseResult(await gk.stringifyResult(await gk.runGraph(graph), { secrets: { KEY } }));
  await assert.rejects(gk.resumeGraph(graph, paused, { answer: "yes" }), /used the secret KEY/);
  await gk.resumeGraph(graph, paused, { answer: "yes", secrets: { KEY } });
  assert.equal(seen, `${KEY} [secret KEY]`);
});

Deno.test("the issues of a file quote no secret, given or not", async () => {
  const calls = [
    gk.parseGraph,
    (text, options) => gk.checkGraph({ text }, options),
    (text, options) => gk.nodeFromConfig({ name: "a", type: text }, options),
  ];
  for (const call of calls) {
    for (const text of [`mode: sk-${OPAQUE}`, `mode: ${CORE}`, `a: *${CORE}`]) {
      const outcome = await call(text, { secrets: { CORE } }).catch((error) => [error.message, error.issues]);
      assert.ok(!JSON.stringify(outcome).includes(CORE), JSON.stringify(outcome));
    }
  }
});
