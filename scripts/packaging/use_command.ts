/** Takes an installed command through its verbs, in a folder where library.mjs and closure.mjs have run. */
import assert from "node:assert/strict";
import type { Program } from "./program.ts";

export async function useCommand(run: Program, command: readonly string[]): Promise<void> {
  const graphkeep = (line: string, exitCode = 0): Promise<string> =>
    run([...command, ...line.split(" ")], { exitCode });
  const stateOf = async (line: string): Promise<Record<string, unknown>> =>
    JSON.parse(await graphkeep(`${line} --json`)).state;

  assert.match(await graphkeep("--help"), /^ {2}run /m);
  await graphkeep("convert graph.yaml --out graph.json");
  await graphkeep("diff graph.yaml graph.json");
  await graphkeep("run graph.json --module code.mjs --inputs word=hello --out run.json", 3);
  assert.equal((await stateOf("resume graph.json run.json --module code.mjs --answer yes")).letters, 5);
  assert.equal((await stateOf("run closure.yaml --trust --inputs start:=1")).sum, 3);
  await graphkeep("run missing.yaml", 2);

  await graphkeep("new research-bot");
  await graphkeep("check research-bot.yaml");
  assert.match(await graphkeep("compile research-bot.yaml --show-clips"), /=> goto brief/);
  assert.match(await graphkeep("draw research-bot.yaml --format svg"), /<svg/);

  await graphkeep("new rag-qa");
  await using server = Deno.serve({ hostname: "127.0.0.1", port: 0, onListen() {} }, answer);
  const host = `127.0.0.1:${server.addr.port}`;
  const model = `--lm-url http://${host}/v1 --lm-model small`;
  const research = await stateOf(`run research-bot.yaml ${model} --allow-host ${host} --inputs question=Why?`);
  assert.match(String(research.answer), /Air scatters blue light/);
  assert.equal((await stateOf(`run rag-qa/graph.yaml ${model} --inputs question=borrow`)).verdict, "pass");

  // On a port that is taken, a worker loads all of its code and then stops.
  const worker = [...command, "worker", "--no-register", "--port", `${server.addr.port}`];
  assert.match(await run(worker, { exitCode: 2, read: "stderr" }), /Give another --port|A worker needs Deno/);
}

/** A page, and a model that reads it when it has tools, repeats it, and passes whatever it judges. */
async function answer(request: Request): Promise<Response> {
  if (request.method === "GET") {
    return new Response("<main><p>Air scatters blue light.</p></main>", { headers: { "content-type": "text/html" } });
  }
  const { messages, tools } = await request.json();
  const read = { name: "std_fetch_page", arguments: JSON.stringify({ url: new URL("/page", request.url) }) };
  const message = messages.at(-1).role === "tool"
    ? { content: `I read ${messages.at(-1).content}` }
    : tools
    ? { tool_calls: [{ id: "call", type: "function", function: read }] }
    : { content: JSON.stringify({ verdict: "pass", rationale: "Sound", answer: "Seven days", citations: [] }) };
  return Response.json({ choices: [{ message: { role: "assistant", ...message }, finish_reason: "stop" }] });
}
