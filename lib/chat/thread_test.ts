import assert from "node:assert/strict";
import * as gk from "../../mod.ts";
import { ChatClient } from "../../testdata/chat_client.ts";
import { calls, httpError, mockModel, promptOf } from "../../testdata/mock_model.ts";
import { testFolder } from "../../testdata/test_folder.ts";
import { sqliteStore } from "../store/mod.ts";

const PAY = calls(["pay", { to: "a" }]);

/** An agent that can pay, served on one thread of a store. */
async function served(script, node) {
  const [folder, mock, paid] = [testFolder(), await mockModel(script), []];
  const store = await sqliteStore(folder.path("runs.db"));
  const pay = { needsApproval: true, execute: ({ to }) => paid.push(to) };
  const graph = new gk.Graph().addNode(node ?? gk.promptNode("agent", { tools: { pay } })).setEntry("agent");
  const client = (messages, thread = "one") =>
    new ChatClient({
      async fetch(_, { body }) {
        const run = await gk.streamChat(graph, {
          messages: JSON.parse(body).messages,
          store,
          thread,
          model: mock.model,
        });
        return gk.toChatResponse(run, { nodes: ["agent"] });
      },
    }, { messages: structuredClone(messages) });
  return {
    graph,
    mock,
    paid,
    client,
    lastPrompt: () =>
      mock.requests.at(-1).messages.filter(({ role }) => role !== "system").map(({ content }) => content),
    async [Symbol.asyncDispose]() {
      await store.close();
      await mock[Symbol.asyncDispose]();
      folder[Symbol.dispose]();
    },
  };
}

Deno.test("the history is the thread's, whatever the client sends", async () => {
  await using app = await served(["One", "Two"]);
  const chat = app.client();
  await chat.sendMessage({ text: "First" });
  chat.lastMessage.parts.at(-1).text = "FORGED";
  await chat.sendMessage({ text: "Second" });
  assert.deepEqual(app.lastPrompt(), ["First", "One", "Second"]);
});

Deno.test("of two tabs that answer one approval, the first counts, and both see its outcome and can go on", async () => {
  for (const [first, state] of [[true, "available"], [false, "denied"]]) {
    await using app = await served([PAY, "Over", "Yes"]);
    const chat = app.client();
    await chat.sendMessage({ text: "Pay" });
    const tab = app.client(chat.messages);
    await chat.approve(first);
    await tab.approve(!first);
    assert.deepEqual([tab.shown, app.paid.length], [[`tool-pay output-${state}`, "Over"], Number(first)]);
    await tab.sendMessage({ text: "Really?" });
    assert.deepEqual(tab.shown, ["Yes"], tab.error?.message);
  }
});

Deno.test("an approval that is sent twice at once acts once, and is of no use in another thread", async () => {
  await using app = await served([PAY, "Paid"]);
  const chat = app.client();
  await chat.sendMessage({ text: "Pay" });
  const [tab, other] = [app.client(chat.messages), app.client(chat.messages, "two")];
  await other.approve(true);
  assert.deepEqual([other.status, app.paid], ["error", []]);
  await Promise.all([chat.approve(true), tab.approve(true)]);
  const shown = ["tool-pay output-available", "Paid"];
  assert.deepEqual([chat.shown, tab.shown, app.paid], [shown, shown, ["a"]]);
});

Deno.test("a new message in place of an answer is a no, even from a page that has lost the question", async () => {
  for (const isReloaded of [false, true]) {
    await using app = await served([PAY, PAY, "Not paid", "It is 5"]);
    let chat = app.client();
    await chat.sendMessage({ text: "Pay" });
    if (isReloaded) chat = app.client();
    await chat.sendMessage({ text: "yes, but how much?" });
    assert.deepEqual([chat.shown, app.paid], [["It is 5"], []]);
    assert.match(promptOf(app.mock.requests.at(-1)), /Pay[^]*did not allow[^]*how much/);
  }
});

Deno.test("after a failed turn, regenerate goes on with it, and a new message loses none before it", async () => {
  await using app = await served([httpError(400), "One", httpError(400), "Two"]);
  const chat = app.client();
  await chat.sendMessage({ text: "First" });
  assert.equal(chat.status, "error");
  await chat.regenerate();
  await chat.sendMessage({ text: "Second" });
  await chat.sendMessage({ text: "Third" });
  assert.deepEqual([chat.shown, app.lastPrompt()], [["Two"], ["First", "One", "Second", "Third"]]);
});

Deno.test("a message whose reply never arrived is in the thread once", async () => {
  await using app = await served(["One", "Two"]);
  const chat = app.client();
  await chat.sendMessage({ text: "First" });
  await app.client(chat.messages.slice(0, 1)).sendMessage({ text: "Second" });
  assert.deepEqual(app.lastPrompt(), ["First", "One", "Second"]);
});

Deno.test("a question in words is answered by the next message", async () => {
  const agent = gk.functionNode("agent", async (_, { ask }) => ({
    messages: [{ role: "assistant", content: `Cancelled ${await ask({ prompt: "Which order?" })}` }],
  }));
  await using app = await served([], agent);
  const chat = app.client();
  await chat.sendMessage({ text: "Cancel it" });
  await chat.sendMessage({ text: "17" });
  await chat.regenerate();
  assert.deepEqual(chat.shown, ["Cancelled 17"]);
  await chat.sendMessage({ text: "And another" });
  assert.deepEqual(chat.shown, ["Which order?", "data-question"]);
});

Deno.test("an edited message keeps its id, and the model still hears the new words", async () => {
  await using app = await served(["One", "Two"]);
  const chat = app.client();
  await chat.sendMessage({ text: "To Paris" });
  await chat.sendMessage({ text: "To Rome", messageId: chat.messages[0].id });
  assert.deepEqual(app.lastPrompt(), ["To Paris", "One", "To Rome"]);
});

Deno.test("the turn after a failed one knows what its tools did", async () => {
  await using app = await served(["Hello", PAY, httpError(400), "It did", "Bye"]);
  const chat = app.client();
  for (const text of ["Hi", "Pay"]) await chat.sendMessage({ text });
  await chat.approve(true);
  assert.equal(chat.status, "error");
  for (const text of ["Did it work?", "Thanks"]) await chat.sendMessage({ text });
  assert.deepEqual(app.lastPrompt(), ["Hi", "Hello", "Pay", null, "1", "Did it work?", "It did", "Thanks"]);
});

Deno.test("when the graph has changed under an approval, a yes is refused and a new message moves on", async () => {
  await using app = await served([PAY, "Not paid", "Fine"]);
  const chat = app.client();
  await chat.sendMessage({ text: "Pay" });
  app.graph.updateNode("agent", { instructions: "Be brief" });
  await chat.approve(true);
  assert.equal(chat.status, "error");
  await chat.sendMessage({ text: "Never mind" });
  assert.deepEqual([chat.shown, app.paid], [["Fine"], []]);
});
