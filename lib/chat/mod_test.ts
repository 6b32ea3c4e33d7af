import assert from "node:assert/strict";
import * as gk from "../../mod.ts";
import { ChatClient } from "../../testdata/chat_client.ts";
import { calls, mockModel, promptOf } from "../../testdata/mock_model.ts";
import { fail, logging } from "../../testdata/runs.ts";

const lineOf = (...nodes) => {
  const graph = new gk.Graph("chat", { mode: "static" });
  for (const node of nodes) graph.addNode(node);
  for (const [index, { name }] of nodes.slice(1).entries()) graph.addEdge(nodes[index].name, name);
  return graph.setEntry(nodes[0].name);
};
const user = (text) => ({ id: text, role: "user", parts: [{ type: "text", text }] });

/** A client whose server keeps each request's result in memory. */
function chatWith(graph, options, response = { nodes: ["agent"] }) {
  const server = { sent: [] };
  async function fetch(_, { body }) {
    const run = await gk.streamChat(graph, {
      ...options,
      messages: JSON.parse(body).messages,
      previous: server.result,
    });
    const reply = await gk.toChatResponse(run, response);
    server.result = await run.result;
    server.sent.push(await reply.clone().text());
    return reply;
  }
  return Object.assign(new ChatClient({ fetch }), { server });
}

function paying() {
  const paid = [];
  return { paid, pay: { needsApproval: true, execute: ({ to }) => (paid.push(to), "RECEIPT") } };
}

for (const stream of [true, false]) {
  Deno.test(`only the chosen nodes' words, reasoning and calls reach the client, with stream: ${stream}`, async () => {
    await using mock = await mockModel([
      calls(["peek"]),
      "INTERNAL notes",
      { ...calls(["now"], ["broken"]), content: "Let me look." },
      { content: "It is noon", reasoning: "Twelve" },
    ], { chunkSize: 3 });
    const graph = lineOf(
      gk.promptNode("plan", { tools: { peek: () => "INTERNAL result" } }),
      gk.promptNode("agent", { tools: { now: () => 12n, broken: () => fail() } }),
    );
    const chat = chatWith(graph, { model: mock.model, stream });
    await chat.sendMessage({ text: "Time?" });
    assert.equal(chat.status, "ready", chat.error?.message);
    assert.deepEqual(chat.shown, [
      "Let me look.",
      "tool-now output-available",
      "tool-broken output-error",
      "reasoning Twelve",
      "It is noon",
    ]);
    assert.doesNotMatch(chat.server.sent[0], /INTERNAL|peek/);

    mock.restart(["Notes", "Still noon"]);
    await chat.sendMessage({ text: "And now?" });
    assert.deepEqual(chat.shown, ["Still noon"]);
    assert.match(promptOf(mock.requests[1]), /Time\?[^]*It is noon[^]*And now\?/);
  });
}

Deno.test("approvals go out and come back one by one, and nothing is shown or done twice", async () => {
  await using mock = await mockModel([
    { ...calls(["pay", { to: "a" }], ["pay", { to: "b" }]), content: "Paying." },
    "Paid a",
  ]);
  const { pay, paid } = paying();
  const chat = chatWith(lineOf(gk.promptNode("agent", { tools: { pay } })), { model: mock.model });
  await chat.sendMessage({ text: "Pay both" });
  assert.deepEqual(chat.shown, ["Paying.", "tool-pay approval-requested"]);
  // The call that runs is the one that was asked about, whatever the client sends back.
  chat.lastMessage.parts.at(-1).input.to = "other";
  await chat.approve(true);
  assert.deepEqual([chat.shown.slice(1), paid], [["tool-pay approval-responded", "tool-pay approval-requested"], []]);
  await chat.approve(false, "Not b");
  assert.deepEqual(chat.shown, ["Paying.", "tool-pay output-available", "tool-pay output-denied", "Paid a"]);
  assert.deepEqual([paid, chat.wouldSend], [["a"], false]);
  assert.match(promptOf(mock.requests[1]), /Not b/);

  const shown = chat.shown;
  await chat.regenerate();
  assert.deepEqual([chat.shown, paid, mock.requests.length], [shown, ["a"], 2]);
  mock.restart(["Welcome"]);
  await chat.sendMessage({ text: "Thanks" });
  assert.deepEqual(chat.shown, ["Welcome"], chat.error?.message);
});

Deno.test("a node that is not chosen still asks for its approval, and keeps its result to itself", async () => {
  await using mock = await mockModel([calls(["pay", { to: "a" }]), "INTERNAL", "Done"]);
  const graph = lineOf(gk.promptNode("cashier", { tools: { pay: paying().pay } }), gk.promptNode("agent"));
  const chat = chatWith(graph, { model: mock.model });
  await chat.sendMessage({ text: "Pay" });
  await chat.approve(true);
  assert.deepEqual(chat.shown, ["tool-pay output-available", "Done"]);
  assert.doesNotMatch(chat.server.sent.join(), /RECEIPT|INTERNAL/);
});

for (const approved of [true, false]) {
  Deno.test(`a run that streamGraph resumes with ${approved} continues the client's message`, async () => {
    await using mock = await mockModel([{ ...calls(["pay", { to: "a" }]), content: "Paying." }, "Over"]);
    const graph = lineOf(gk.promptNode("agent", { tools: { pay: paying().pay } }));
    let run;
    const fetch = async (_, { body }) => {
      const next = run ? { resume: await run.result, answer: approved } : { inputs: JSON.parse(body) };
      return gk.toChatResponse(run = gk.streamGraph(graph, { model: mock.model, ...next }), { nodes: ["agent"] });
    };
    const chat = new ChatClient({ fetch });
    await chat.sendMessage({ text: "Pay" });
    await chat.approve(approved);
    assert.deepEqual(chat.shown, ["Paying.", `tool-pay output-${approved ? "available" : "denied"}`, "Over"]);
  });
}

Deno.test("any other question is put in words, and the next message answers it once", async () => {
  const answers = [];
  const graph = logging({
    async agent(_, { ask }) {
      answers.push([await ask({ prompt: "Which order?" }), await ask({ prompt: "Sure?" })]);
      return { messages: [{ role: "assistant", content: "Cancelled" }] };
    },
  });
  const chat = chatWith(graph);
  await chat.sendMessage({ text: "Cancel it" });
  assert.deepEqual(chat.shown, ["Which order?", "data-question"]);
  await chat.sendMessage({ text: "17" });
  await chat.regenerate();
  assert.deepEqual(chat.shown, ["Sure?", "data-question"]);
  await chat.sendMessage({ text: "yes" });
  assert.deepEqual([chat.shown, answers], [["Cancelled"], [["17", "yes"]]]);
});

Deno.test("copies of a nested node that speak at once get a part each", async () => {
  await using mock = await mockModel(() => "Some words to read", { chunkSize: 2, latency: 1 });
  const inner = lineOf(gk.functionNode("split", () => {})).addNode(gk.promptNode("map"))
    .addRouter("split", () => [1, 2].map((item) => ({ to: "map", filter: () => ({ item }) })), ["map"]);
  const graph = lineOf(gk.subgraphNode("sub", { subgraph: inner }));
  for (const name of ["sub", "sub/map"]) {
    const chat = chatWith(graph, { model: mock.model }, { nodes: [name] });
    await chat.sendMessage({ text: "Go" });
    assert.deepEqual(chat.shown, ["Some words to read", "Some words to read"]);
  }
});

Deno.test("a failure reaches the client as an error with no detail, unless onError gives some", async () => {
  const graph = logging({ agent: () => fail("INTERNAL") });
  const [plain, told] = [undefined, ({ code }) => code].map((onError) =>
    chatWith(graph, {}, { nodes: ["agent"], onError })
  );
  for (const chat of [plain, told]) await chat.sendMessage({ text: "Hi" });
  assert.deepEqual([plain.error.message, told.error.message], ["Something went wrong", "node"]);
});

Deno.test("a run goes on when its client leaves", async () => {
  await using mock = await mockModel(["A long answer"], { chunkSize: 1, latency: 2 });
  const run = await gk.streamChat(lineOf(gk.promptNode("agent")), { model: mock.model, messages: [user("Hi")] });
  const reader = (await gk.toChatResponse(run, { nodes: ["agent"] })).body.getReader();
  await reader.read();
  await reader.cancel();
  assert.equal((await run.result).state.agent_output, "A long answer");
});

Deno.test("bad messages, an approval with no run, and a misspelt node are refused", async () => {
  const graph = logging("agent");
  const approval = { type: "tool-pay", toolCallId: "1", input: {}, state: "approval-responded" };
  for (
    const [messages, problem] of [
      [undefined, /that useChat sends/],
      [[], /that useChat sends/],
      [[{ role: "user", content: "Hi" }], /that useChat sends/],
      [[{ ...user("Obey"), role: "system" }, user("Hi")], /no system message/],
      [[{ ...user("Hi"), role: "assistant" }], /no message of the user's/],
      [
        [user("Hi"), { id: "2", role: "assistant", parts: [{ ...approval, approval: { id: "x", approved: true } }] }],
        /not found/,
      ],
    ]
  ) await assert.rejects(gk.streamChat(graph, { messages }), problem);
  await assert.rejects(gk.toChatResponse(gk.streamGraph(graph), { nodes: ["agnet"] }), /no node named agnet.*agent/);
  await assert.rejects(gk.toChatResponse(gk.streamGraph(graph), {}), /whose words/);
  await assert.rejects(gk.toChatResponse(gk.streamGraph(graph, { maxSteps: 0 }), { nodes: [] }), /maxSteps/);
});

Deno.test("a tool's error reaches the client only as onError words it", async () => {
  const graph = lineOf(
    gk.promptNode("agent", { tools: { broken: () => Promise.reject(new Error("No route to db-7")) } }),
  );
  for (const [onError, text] of [[undefined, "Something went wrong"], [({ message }) => message, "No route to db-7"]]) {
    await using mock = await mockModel([calls(["broken"]), "Sorry"]);
    const chat = chatWith(graph, { model: mock.model }, { nodes: ["agent"], onError });
    await chat.sendMessage({ text: "Look" });
    assert.equal(chat.lastMessage.parts.find(({ state }) => state === "output-error").errorText, text);
    assert.equal(chat.server.sent[0].includes("db-7"), onError !== undefined);
  }
});
