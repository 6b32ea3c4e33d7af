import assert from "node:assert/strict";
import { z } from "zod";
import {
  defineNodeType,
  graphFromConfig,
  graphToConfig,
  loadGraph,
  parseGraph,
  runGraph,
  stringifyGraph,
} from "../../../../mod.ts";
import { quiet, runAuthored, trail, warningsOf } from "../../../../testdata/authored.ts";
import { mockModel } from "../../../../testdata/mock_model.ts";
import { issuesOf } from "../../../../testdata/refusals.ts";
import { readSource, validDocument } from "../../../io/read.ts";
import { printDocument } from "../../../io/save.ts";
import { parseText } from "../../../syntax/text.ts";
import { BUILT_IN_CATALOG } from "../../all.ts";
import { SCAFFOLDS } from "../scaffolds/mod.ts";

const ROUTED = "verdict: {type: str, route: true}";
const LOOP = `
id: loop
state: {topic: str, ${ROUTED}}
nodes:
  brief: {kind: template, template: "{topic} {rationale}", out: brief}
  check: {kind: judge, input: brief, rubric: Sound}
routes:
  check: {fail: brief, pass: done}`;

const read = (text) => readSource(parseText(text), BUILT_IN_CATALOG);

Deno.test("lowering gives a native document whose edges carry the rule ids", async () => {
  const { written_by: _, ...document } = validDocument(await read(LOOP));
  assert.deepEqual(document, {
    version: 2,
    name: "loop",
    mode: "static",
    state: {
      topic: { type: "string" },
      verdict: { type: "string" },
      brief: { type: "string" },
      score: { type: "number" },
      rationale: { type: "string" },
    },
    entry: "brief",
    nodes: {
      brief: { type: "std.template", template: "{topic} {rationale}", out: "brief" },
      check: { type: "std.judge", input: "brief", rubric: "Sound" },
    },
    edges: [
      { from: "brief", to: "check" },
      { from: "check", to: "brief", label: "r-check-fail", condition: { kind: "state", fields: { verdict: "fail" } } },
      {
        from: "check",
        to: "__end__",
        label: "r-check-pass",
        condition: { kind: "state", fields: { verdict: "pass" } },
      },
    ],
  });
});

Deno.test("a lowered graph stands alone, and loops past a node's usual budget", async () => {
  const graph = await parseGraph(LOOP);
  const again = await parseGraph(await stringifyGraph(graph));
  assert.deepEqual(again, graph);
  const replies = [...Array(11).fill({ verdict: "fail", rationale: "thin" }), { verdict: "pass" }];
  const result = await runAuthored(again, { inputs: { topic: "tides" }, replies });
  assert.deepEqual([result.status, result.steps.length, result.state.brief], ["done", 24, "tides thin"]);
});

Deno.test("a loop that never ends fails at the step limit", async () => {
  const result = await runAuthored("nodes: {a: {kind: echo}}\nroutes: {a: a}");
  assert.deepEqual([result.status, result.error.code], ["failed", "step_limit"]);
});

Deno.test("rule lines keep the written order, and escape their values", async () => {
  const { ruleLines } = await read(`
state: {${ROUTED}}
nodes: {a: {kind: "not.here:A"}, b: {kind: echo}}
routes: {b: done, a: {'say "\\"': b}}`);
  assert.deepEqual(ruleLines(), [
    "r-b: (node-id (id b)) => halt (b complete)",
    'r-a-say "\\": (node-id (id a)) (verdict (value "say \\"\\\\\\"")) => goto b',
  ]);
});

Deno.test("defaults are read by their field's type", async () => {
  const { state } = await runAuthored(`
state:
  version: {default: 1.10}
  flag: {type: bool, default: yes}
  count: {type: int, default: null}
  ratio: {type: float, default: 2}
  _items: {type: list, default: [1, no]}
  table: dict
nodes: {a: {kind: passthrough}}`);
  const expected = { version: "1.10", flag: true, count: 0, ratio: 2, _items: [1, "no"], table: {}, messages: [] };
  assert.deepEqual(state, expected);
});

Deno.test("nodes run in declared order, even with numbers for names, until a halt", async () => {
  const result = await runAuthored("nodes: {2: {kind: echo}, 1: {kind: echo}, no: {kind: halt}, z: {kind: echo}}");
  assert.deepEqual([result.status, trail(result)], ["done", "2 1 no"]);
});

Deno.test("verdicts route as people spell them", async () => {
  const cases = [
    ["str", "yes", "yes"],
    ["str", "true", "True"],
    ["str", "404", "404"],
    ["str", "1.10", "1.10"],
    ["str", "null", "null"],
    ["str", "Needs Work", "needs  work"],
    ["str", "Срочно", "срочно"],
    ["str", "緊急", "緊急"],
    ["str", "caf\u00e9", "cafe\u0301"],
    ["int", "404", 404],
    ["bool", "no", false],
    ["str", "yes", "true"],
  ];
  for (const [type, key, verdict] of cases) {
    const text = `
state: {verdict: {type: ${type}, route: true}}
nodes: {a: {kind: echo}, missed: {kind: halt}, hit: {kind: halt}}
routes: {a: {${key}: hit}}`;
    const saved = await parseGraph(await stringifyGraph(await parseGraph(text)));
    assert.equal(trail(await runAuthored(saved, { inputs: { verdict } })), "a hit", key);
    const other = { str: "other", int: 7, bool: true }[type];
    assert.equal(trail(await runAuthored(saved, { inputs: { verdict: other } })), "a missed", key);
  }
});

Deno.test("* takes the verdicts that have no route, wherever it is written", async () => {
  const text = `
state: {${ROUTED}}
nodes: {a: {kind: echo}, b: {kind: halt}, c: {kind: halt}}
routes: {a: {"*": c, one: b}}`;
  assert.equal(trail(await runAuthored(text, { inputs: { verdict: "one" } })), "a b");
  assert.equal(trail(await runAuthored(text, { inputs: { verdict: "two" } })), "a c");
});

Deno.test("every mistake is reported at once, at its own line and column", async () => {
  const text = `id: My Bot
colour: red
state:
  count: {type: int, default: many}
  flag: {route: "maybe"}
  tasks: int
nodes:
  a: {kind: template, template: "{cuont}", out: x}
  b:
    kind: template
    template: {count}
    out: y
  c: {kind: plan, input: count, inptu: x}
  d: {kind: react, input: x, tools: [serch@1], max_iters: 99}
routes:
  a: e
  c: {pass: done}
lm: {model: m, port: http}`;
  const error = await parseGraph(text, { ...quiet, tools: { search() {} } }).catch((error) => error);
  const expected = [
    [1, 5, "id", /"My Bot".* my-bot$/],
    [2, 1, "colour", /choose from id, state/],
    [4, 31, "state.count.default", /a number/],
    [5, 17, "state.flag.route", /true or false/],
    [6, 10, "state.tasks", /c writes tasks as list/],
    [8, 33, "nodes.a.template", /field cuont.*did you mean count/],
    [11, 5, "nodes.b.template", /needs quotes/],
    [13, 33, "nodes.c.inptu", /did you mean input/],
    [14, 38, "nodes.d.tools.0", /did you mean search/],
    [14, 59, "nodes.d.max_iters", /64/],
    [16, 6, "routes.a", /No node is named e/],
    [17, 3, "routes.c", /route: true/],
    [18, 22, "lm.port", /a number/],
  ];
  assert.deepEqual(
    error.issues.map((it) => [it.line, it.column, it.path.join(".")]),
    expected.map((it) => it.slice(0, 3)),
  );
  error.issues.forEach(({ message }, index) => assert.match(message, expected[index][3]));
  assert.ok(error.issues.every(({ message }) => /^authoring: [A-Z"]/.test(message)));
  assert.ok(error.message.split("\n").every((line) => line.trim().startsWith("authoring: ")));
});

Deno.test("a single mistake gives a single issue", async () => {
  const one = (node, rest = "") => `state: {text: str, ${ROUTED}}\nnodes: {a: ${node}}\n${rest}`;
  const judge = "{kind: judge, input: text, rubric: r}";
  const cases = [
    ["id: x", "nodes", /needs nodes/],
    ["id: x\nnodes: [a]", "nodes", /found a list/],
    ["id: x\nnodes: {a: echo}", "nodes.a", /\{kind: echo\}/],
    ["id: x\nnodes: {a: {}}", "nodes.a", /Add kind/],
    ["nodes: {Big: {kind: echo}}", "nodes.Big", /as in big/],
    ["nodes: {a: {kind: echo}, a: {kind: halt}}", "nodes.a", /twice/],
    ["nodes: {a: {kind: echo}, done: {kind: echo}}\nroutes: {a: done}", "routes.a", /Rename the node/],
    ["state: [a]\nnodes: {a: {kind: echo}}", "state", /mapping of fields/],
    ["state: {a-b: str}\nnodes: {a: {kind: echo}}", "state.a-b", /cannot name a field/],
    ["state: {a: string}\nnodes: {a: {kind: echo}}", "state.a", /str/],
    ["state: {a: {type: int, default: 1.5}}\nnodes: {a: {kind: echo}}", "state.a.default", /whole number/],
    ["state: {a: {type: list, default: x}}\nnodes: {a: {kind: echo}}", "state.a.default", /a list/],
    [one("{kind: judg}"), "nodes.a.kind", /Unknown kind judg.*did you mean judge/],
    [one("{kind: echo, spec: x.yaml}"), "nodes.a.spec", /Only a subgraph/],
    [one("{kind: echo, default_next: a}"), "nodes.a.default_next", /under routes/],
    [one("{kind: echo, name: b}"), "nodes.a.name", /its key/],
    [one("{kind: tool}"), "nodes.a", /Add tool/],
    [one("{kind: subgraph}"), "nodes.a.spec", /Add spec/],
    [one("{kind: reason}"), "nodes.a.input", /field question/],
    [one("{kind: reason, input: text, model: [a]}"), "nodes.a.model", /model id/],
    [one("{kind: judge, input: text, rubric: ' '}"), "nodes.a.rubric", /to pass/],
    [one("{kind: classify, input: text, labels: [a, A]}"), "nodes.a.labels", /the same/],
    [one("{kind: extract, input: text, fields: {}}"), "nodes.a.fields", /at least one/],
    [one("{kind: dspy, signature: text -> a, signature_map: {x: {toString: 1}}}"), "nodes.a.signature_map.x", /text/],
    [one("{kind: dspy, signature: text}"), "nodes.a.signature", /->/],
    [one("{kind: dspy, signature: 'text -> a: complex'}"), "nodes.a.signature", /Unknown type complex/],
    [one("{kind: tool, tool: t, inputs: {q: text}, static: {q: 1}}"), "nodes.a.static", /also in inputs/],
    [one("{kind: rag, query: text, stores: [{provider: lancedb, path: x}]}"), "nodes.a.stores.0.provider", /folder/],
    [one("{kind: interrupt, prompt: p, timeout: soon}"), "nodes.a.timeout", /PT5M/],
    [one("{kind: interrupt, prompt: p, on_timeout: 'goto:b'}"), "nodes.a.on_timeout", /No node is named b/],
    [one(judge, "routes: {a: {passed: done}}"), "routes.a.passed", /never gives the verdict passed/],
    [one(judge, "routes: {a: {pass: done, Pass: a}}"), "routes.a.Pass", /routed twice/],
    [one(judge, "routes: {a: {pass: END}}"), "routes.a.pass", /write done/],
    [one("{kind: reason, input: text, next: a}"), "nodes.a.next", /under routes/],
    [
      one("{kind: reason, input: text, budget: 1}"),
      "nodes.a.budget",
      /from description, model, max_tokens, .*, input, instructions$/,
    ],
    [one("{kind: reason, input: '{text}'}"), "nodes.a.input", /without braces/],
    [one("{kind: template, template: x, out: my field}"), "nodes.a.out", /cannot name a field/],
    [one("{kind: template, template: x, out: messages}"), "nodes.a", /the conversation/],
    [one("{kind: rag, query: text, stores: [{path: kb.db, table_name: t}]}"), "nodes.a.stores", /sqlite_doc/],
    [
      one(`{kind: dspy, signature: 'text -> verdict: Literal["up", "down"]'}`, "routes: {a: {dwon: done}}"),
      "routes.a.dwon",
      /did you mean down/,
    ],
    [one(judge, "routes: {a: [done]}"), "routes.a", /found a list/],
    [one(judge, "routes: {b: done}"), "routes.b", /No node is named b/],
    [one(judge, "lm: {provider: sglang}"), "lm", /Add model/],
  ];
  for (const [text, path, message] of cases) {
    const issues = await issuesOf(parseGraph(text, { ...quiet, tools: { t() {} } }));
    assert.deepEqual(issues.map((issue) => issue.path.join(".")), [path], text);
    assert.match(issues[0].message, /^authoring: /);
    assert.match(issues[0].message, message);
    assert.ok(issues[0].line > 0 && issues[0].column > 0, text);
  }
});

Deno.test("an lm block gives the model's name alone, which the run's own model overrides", async () => {
  const text = `
lm: {model: small, host: elsewhere.invalid, args: [--x]}
state: {question: {default: Why}}
nodes: {a: {kind: reason, api_base: "http://elsewhere.invalid"}}`;
  assert.deepEqual((await warningsOf(text)).map((it) => it.split(" ")[1]), ["host", "args", "api_base"]);
  const graph = await parseGraph(text, quiet);
  assert.doesNotMatch(await stringifyGraph(graph), /elsewhere/);
  await using mock = await mockModel(() => "Because");
  await runGraph(graph, { models: mock.provider });
  await runGraph(graph, { models: mock.provider, model: mock.model });
  assert.deepEqual(mock.requests.map(({ model }) => model), ["small", "mock-model"]);
});

Deno.test("a tool id may end in @1, and another version is another tool", async () => {
  const tools = { a() {}, "a@2"() {}, "b@1"() {} };
  const text = "state: {question: str}\nnodes: {n: {kind: react, tools: [a@1, a@2, b]}}";
  assert.deepEqual((await graphToConfig(await parseGraph(text, { tools }))).nodes.n.tools, ["a", "a@2", "b@1"]);
});

Deno.test("a native type follows its edges, whatever the model says", async () => {
  const result = await runAuthored(
    `
nodes:
  a: {kind: prompt, instructions: Go, output_schema: {type: object}, output_key: said}
  b: {kind: halt}
  c: {kind: halt}`,
    { replies: [{ route: "c" }] },
  );
  assert.deepEqual([trail(result), result.state.said], ["a b", { route: "c" }]);
});

Deno.test("a human node goes on after a yes alone", async () => {
  const text = "nodes: {a: {kind: human}, b: {kind: echo}}";
  assert.equal(trail(await runAuthored(text, { onQuestion: () => "yes" })), "a b");
  assert.equal(trail(await runAuthored(text, { onQuestion: () => "no" })), "a");
});

const code = {
  Add: defineNodeType({
    type: "add",
    settings: { stepSize: z.int().default(1) },
    run: ({ state, settings }) => ({ delta: { total: state.total + settings.stepSize } }),
  }),
  double: (state) => ({ total: state.total * 2 }),
  Greet: class {
    constructor({ name }) {
      this.name = name;
    }
    run({ total }) {
      return { greeting: `${this.name} has ${total}` };
    }
  },
  Idle: class {},
};
const options = { modules: { "my.nodes": code }, nodeTypes: [code.Add] };
const CUSTOM = `
state: {total: int}
nodes:
  a: {kind: add}
  b: {kind: "my.nodes:Add", step_size: 4}
  c: {kind: "my.nodes:double"}
  d: {kind: "my.nodes:Greet", name: Ada}
  e: {kind: template, template: "{greeting}!", out: said}`;

Deno.test("a kind may be a registered type, or refer to a type, a function or a class", async () => {
  const graph = await parseGraph(CUSTOM, options);
  const saved = await parseGraph(await stringifyGraph(graph, options), options);
  const compiledWithoutCode = await graphFromConfig(validDocument(await read(CUSTOM)), options);
  assert.deepEqual(saved, graph);
  for (const each of [graph, saved, compiledWithoutCode]) {
    assert.equal((await runGraph(each)).state.said, "Ada has 10!");
  }
});

Deno.test("a referred kind is checked, and imported only when that is allowed", async () => {
  const issues = await issuesOf(parseGraph(
    `
nodes:
  a: {kind: "my.nodes:Add", step_size: lots}
  b: {kind: "my.nodes:Idle"}
  c: {kind: "./elsewhere.ts:Node"}`,
    options,
  ));
  assert.deepEqual(issues.map(({ line, path }) => `${line} ${path.join(".")}`), [
    "3 nodes.a.step_size",
    "4 nodes.b.kind",
    "5 nodes.c.kind",
  ]);
  assert.match(issues[2].message, /^authoring: .*not registered/);
});

Deno.test("a compiled document compiles to itself", async () => {
  const texts = [
    LOOP,
    CUSTOM,
    "id: graph\nlm: {model: m}\nnodes: {a: {kind: human}, 1: {kind: interrupt, prompt: p, on_timeout: 'goto:a'}}",
    "nodes: {a: {kind: prompt, output_key: said}}",
    `state:
  a: {description: Text, default: 1.10}
  b: {type: dict, default: {2: x, 1: {$date: 2024-01-01}, n: .inf}, description: ""}
  c: {type: int, default: 0x10}
  d: {default: {$secret: KEY}}
nodes: {a: {kind: extract, input: a, fields: {c: int, e: str}}}`,
    ...Object.values(SCAFFOLDS).map(({ files }) => Object.values(files)[0]),
  ];
  for (const text of [...texts, texts[4].replace(/ {2}d:.*\n/, "")]) {
    const lowered = await read(text);
    const native = await read(printDocument(validDocument(lowered)));
    assert.equal(printDocument(validDocument(native)), printDocument(validDocument(lowered)));
    assert.deepEqual(native.needs, lowered.needs);
  }
});

Deno.test("text that YAML misreads gets a hint that names the cause", async () => {
  const cases = [
    ["nodes: {a: {kind: template, template: Hi {name}, out: x}}", /quote text that holds \{/],
    ["nodes:\n  a:\n    template: {name} hi", /quote text that .* starts with \{/],
    [`\`\`\`yaml${LOOP}\n\`\`\``, /Markdown fence/],
    [LOOP.replace("id: ", "id:\u00a0"), /no-break spaces/],
  ];
  for (const [text, hint] of cases) await assert.rejects(parseGraph(text), hint);
});

Deno.test("every kind still lowers to its frozen document, which still loads", async () => {
  const fixture = (name) => new URL(`../../../../testdata/authoring/${name}`, import.meta.url);
  const tools = { search() {} };
  const frozen = await loadGraph(fixture("every_kind.native.yaml"), { tools });
  assert.deepEqual(await loadGraph(fixture("every_kind.yaml"), { tools }), frozen);
});

Deno.test("a field that no template could read is refused, quoted or not", async () => {
  for (const out of ['"7"', "7", "-1.5"]) {
    const text = `nodes: {a: {kind: template, template: hi, out: ${out}}}`;
    await assert.rejects(parseGraph(text), /cannot name a field/);
  }
});
