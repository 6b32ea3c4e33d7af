import assert from "node:assert/strict";
import { spawn } from "node:child_process";
import { once } from "node:events";
import process from "node:process";
import { fileURLToPath } from "node:url";
import { ChatClient } from "../../testdata/chat_client.ts";
import { calls, mockModel, promptOf } from "../../testdata/mock_model.ts";
import { testFolder } from "../../testdata/test_folder.ts";

const SERVER = fileURLToPath(new URL("server.ts", import.meta.url));

/** The server, in a process of its own. After a kill, `start` brings it back on the same data. */
async function serverOn(data, model) {
  let child, url;
  const server = {
    async start() {
      const env = { ...process.env, DATA: data, LM_URL: model.url, PORT: "0" };
      child = spawn(Deno.execPath(), ["run", "-A", SERVER], { env, stdio: ["ignore", "pipe", "inherit"] });
      const [printed] = await Promise.race([once(child.stdout, "data"), once(child, "close")]);
      url = new URL(String(printed).trim());
    },
    async kill() {
      if (child.kill("SIGKILL")) await once(child, "close");
    },
    clientOf: (token) =>
      new ChatClient({ headers: { authorization: `Bearer ${token}` }, fetch: (_, init) => fetch(url, init) }),
    [Symbol.asyncDispose]: () => server.kill(),
  };
  await server.start();
  return server;
}

Deno.test("each customer has their own orders and their own conversation, which outlives the server", async () => {
  using folder = testFolder();
  await using model = await mockModel(({ messages }) =>
    messages.at(-1).role === "tool" ? `You have ${JSON.parse(messages.at(-1).content)[0].item}` : calls(["listOrders"])
  );
  await using server = await serverOn(folder.path("data"), model);
  const [first, second, stranger] = ["demo-1", "demo-2", "guess"].map(server.clientOf);
  await first.sendMessage({ text: "What did I order?" });
  assert.deepEqual(first.shown, ["tool-listOrders output-available", "You have kettle"]);
  // Both chats have the same id.
  await second.sendMessage({ text: "And I?" });
  assert.equal(second.shown.at(-1), "You have lamp");
  assert.doesNotMatch(promptOf(model.requests.at(-1)), /kettle/);
  await stranger.sendMessage({ text: "Hello" });
  assert.match(stranger.error.message, /Sign in first/);

  await server.kill();
  await server.start();
  await server.clientOf("demo-1").sendMessage({ text: "Once more" });
  assert.match(promptOf(model.requests.at(-1)), /What did I order\?[^]*You have kettle[^]*Once more/);
});

Deno.test("a refund waits for its approval, and is made once although the server is killed in mid-turn", async () => {
  using folder = testFolder();
  const answer = "Your kettle is refunded. The money should be with you in a few days.";
  const script = [calls(["listOrders"]), calls(["refund", { order: "A-17" }]), answer, answer, "You are welcome"];
  await using model = await mockModel(script, { chunkSize: 2, latency: 20 });
  await using server = await serverOn(folder.path("data"), model);
  const chat = server.clientOf("demo-1");
  await chat.sendMessage({ text: "My kettle leaks" });
  assert.deepEqual(chat.shown, ["tool-listOrders output-available", "tool-refund approval-requested"]);

  // The question outlives the server too.
  await server.kill();
  await server.start();
  const approving = chat.approve(true);
  while (!chat.shown[2] && !chat.error) await new Promise((resolve) => setTimeout(resolve, 2));
  await server.kill();
  await approving;
  assert.equal(chat.status, "error");
  assert.ok(answer.startsWith(chat.shown[2]) && chat.shown[2] !== answer);

  await server.start();
  await chat.regenerate();
  assert.deepEqual(chat.shown, ["tool-listOrders output-available", "tool-refund output-available", answer]);
  assert.equal(model.requests.length, 4, "Only the reply that was cut short is asked for again");

  await chat.sendMessage({ text: "Thanks" });
  const { messages } = model.requests.at(-1);
  assert.equal(messages.map(({ role }) => role).join(" "), "system user assistant tool assistant tool assistant user");
  assert.equal(messages[5].content, "A-17 is refunded");
});
