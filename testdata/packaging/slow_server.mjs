// On Node, fetch has time limits and errors of its own. This shortens the limits from 300 seconds to a tenth of one.
import assert from "node:assert/strict";
import { execFile } from "node:child_process";
import { once } from "node:events";
import { writeFileSync } from "node:fs";
import { createServer } from "node:http";
import process from "node:process";
import { setTimeout as sleep } from "node:timers/promises";
import { promisify } from "node:util";

const IMPATIENT = `data:text/javascript,await fetch("data:,");
  const key = Symbol.for("undici.globalDispatcher.1");
  globalThis[key] = new globalThis[key].constructor({ headersTimeout: 100, bodyTimeout: 100 });`;

let requests = 0;
const server = createServer(async (request, response) => {
  await once(request.resume(), "end");
  if (++requests === 1) return response.write("{", () => response.socket.end());
  await sleep(2000);
  response.flushHeaders();
  await sleep(2000);
  response.end(JSON.stringify({ choices: [{ message: { content: "Late" }, finish_reason: "stop" }] }));
});
await once(server.listen(0, "127.0.0.1"), "listening");

writeFileSync("slow.json", JSON.stringify({ version: 2, entry: "a", nodes: { a: { type: "prompt" } } }));
const flags = `--lm-url http://127.0.0.1:${server.address().port}/v1 --lm-model small -i question=Why? --json`;
const args = ["--import", IMPATIENT, "node_modules/.bin/graphkeep", "run", "slow.json", ...flags.split(" ")];
const { stdout } = await promisify(execFile)(process.execPath, args).finally(() => server.close());
assert.deepEqual([JSON.parse(stdout).state.a_output, requests], ["Late", 2]);
console.log("ok");
