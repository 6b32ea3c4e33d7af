/** The other processes of the demo. They have the file and the registered module, but not the graph. */
import {
  loadGraph,
  loadResult,
  resumeGraph,
  runGraph,
  type RunResult,
  saveResult,
  stringifyGraph,
} from "@graphkeep/graphkeep";
import { bundledSource } from "@graphkeep/graphkeep/bundled-source";
import assert from "node:assert/strict";
import { options } from "./options.ts";

const [job, file] = Deno.args as [string, string];
const resultFile = `${file}.result.json`;
const inputs = { request: "Please refund order A-17" };

function report({ status, steps, state, questions, error }: RunResult): void {
  assert.notEqual(status, "failed", error?.message);
  console.log(`${steps.map((step) => step.node).join(" -> ")}: ${status}`);
  console.log(questions[0]?.prompt ?? state.reply);
}

if (job === "run") {
  const graph = await loadGraph(file, options);
  assert.equal(await stringifyGraph(graph, options), Deno.readTextFileSync(file));
  console.log("The loaded graph saves to the same bytes");
  const result = await runGraph(graph, { inputs });
  await saveResult(result, resultFile);
  report(result);
} else if (job === "resume") {
  report(await resumeGraph(await loadGraph(file, options), await loadResult(resultFile), { answer: "yes" }));
} else {
  const graph = await loadGraph(file, { ...options, serializer: bundledSource() });
  report(await runGraph(graph, { inputs, onQuestion: () => "yes" }));
}
