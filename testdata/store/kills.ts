/** Kills processes at random points of stored runs. `KILLS` sets how many, and `SEED` which. */
import assert from "node:assert/strict";
import { setTimeout as sleep } from "node:timers/promises";
import { runGraph } from "@graphkeep/graphkeep";
import { visitSteps } from "../../lib/runner/history.ts";
import { randomOf } from "../random_runs.ts";
import { testFolder } from "../test_folder.ts";
import { workload } from "./killed.ts";

const KILLS = Number(Deno.env.get("KILLS") ?? 4);
const SEED = Number(Deno.env.get("SEED") ?? 1);
const withoutKey = (line) => line.replace(/ [\da-f]{32}$/, "");

/** Kills the process a moment after it has begun so many pieces of work. Gives whether it was still there. */
async function runOrKill(args, pieces, milliseconds) {
  const script = new URL("killed.ts", import.meta.url).href;
  const child = new Deno.Command(Deno.execPath(), {
    args: ["run", "-A", "--no-check", script, ...args],
    stdout: "piped",
  }).spawn();
  let timer;
  // It prints one character for each piece.
  for await (const { length } of child.stdout) {
    if ((pieces -= length) <= 0) timer ??= setTimeout(() => child.kill("SIGKILL"), milliseconds);
  }
  clearTimeout(timer);
  const { code, signal } = await child.status;
  assert.ok(code === 0 || signal === "SIGKILL", `The process ended with ${code}`);
  return code !== 0;
}

/** The log's lines for the work that a result has as finished. */
function finishedWork({ steps, unfinished }) {
  const lines = [];
  const visit = (run) =>
    [...run.steps, ...run.unfinished].forEach((step) => {
      const done = step.status === "done";
      if (done && step.node === "wrap") lines.push(`step wrap ${run.inputs.item}`);
      else if (done && step.node === "count") lines.push(`step count ${step.output.round - 1}`);
      else if (done && /^(start|counted|ship)$/.test(step.node)) lines.push(`step ${step.output.done[0]}`);
      step.runs?.forEach(visit);
    });
  visit({ steps, unfinished });
  visitSteps([...steps, ...unfinished], ({ toolCalls, modelCalls, questions = [] }) => {
    for (const { name, args } of toolCalls) lines.push(`tool ${name} ${args.item}`);
    for (const { request } of modelCalls) {
      lines.push(`model ${request.messages.some(({ role }) => role === "tool") ? modelCount(request) : 0}`);
    }
    for (const { id, answer } of questions) if (answer) lines.push(`answer ${id}`);
  });
  return lines;
}

/** The SDK joins tool messages that follow one another. */
function modelCount({ messages }) {
  return messages.filter(({ role }, at) => role === "tool" && messages[at - 1].role !== "tool").length;
}

/** `place` is what killed.ts opens its store by, and `open` opens the same one here. */
export async function killAtRandom(place, open) {
  using folder = testFolder();
  const store = await open();
  const [all, { below }] = [[], randomOf(SEED)];
  const { graph, options } = workload((line) => all.push(withoutKey(line)));
  const expected = await runGraph(graph, { ...options, onQuestion: () => "yes" });
  for (let [kills, runs] = [0, 0]; kills < KILLS; runs++) {
    const [id, file] = [`killed-${runs}`, folder.path(`${runs}.log`)];
    const read = () => Deno.readTextFileSync(file).trim().split("\n");
    const stops = [];
    while (await runOrKill([place, id, file], 1 + below(12), below(8))) {
      kills++;
      // A write that the server had been sent may still arrive.
      await sleep(20);
      stops.push({ at: read().length, finished: finishedWork(await store.read(id)) });
    }
    const [lines, result] = [read(), await store.read(id)];
    assert.deepEqual([result.status, result.state, result.usage], ["done", expected.state, expected.usage]);
    assert.deepEqual((await store.readThread(id)).messages, expected.state.messages);
    assert.deepEqual(finishedWork(result).sort(), [...all, "answer agent", "answer approve"].sort());
    for (const { at, finished } of stops) {
      assert.deepEqual(lines.slice(at).map(withoutKey).filter((line) => finished.includes(line)), []);
    }
    checkOrder(lines.map(withoutKey));
    const calls = new Set(lines.filter((line) => line.startsWith("tool")));
    assert.equal(calls.size, 7, "Each tool call has one key");
    assert.equal(new Set([...calls].map((line) => line.slice(-32))).size, 7, "No two tool calls share a key");
  }
  await store.close();
}

/** The work that each piece of work depends on, and which must therefore never run after it. */
const BEFORE = [
  [/^(model|tool|step (count|wrap))/, /^step start/],
  [/^tool look/, /^model 0/],
  [/^model 1/, /^tool look/],
  [/^(answer agent|tool pay)/, /^model 1/],
  [/^tool pay/, /^answer agent/],
  [/^model 2/, /^tool pay/],
  ...[1, 2, 3].map((item) => [new RegExp(`^tool pack ${item}`), new RegExp(`^step wrap ${item}`)]),
  ...[1, 2, 3].map((round) => [new RegExp(`^step count ${round}`), new RegExp(`^step count ${round - 1}`)]),
  [/^answer approve/, /^(model|tool|step (count|wrap))/],
  [/^step ship/, /^answer/],
];

/** This reads the log alone, so it does not take the store's word for what had finished. */
function checkOrder(lines) {
  for (const [later, earlier] of BEFORE) {
    const first = lines.findIndex((line) => later.test(line));
    assert.deepEqual([first >= 0, lines.slice(first + 1).filter((line) => earlier.test(line))], [true, []], `${later}`);
  }
}
