/** The graph that version-2.yaml and version-2.json were saved from. Never edit those files: they must keep opening. */
import { z } from "zod";
import * as gk from "../../mod.ts";

const code = {
  Verdict: z.object({ passes: z.boolean() }),
  pick: () => "draft",
  fold: (states) => states[0],
  check: () => true,
};
const search = () => "found";
const maxLength = gk.defineComponent({
  type: "max_length",
  role: "guard",
  settings: { most: z.int() },
  create: () => ({}),
});

export const options = { modules: { "./code.ts": code }, tools: [search], components: [maxLength] };

const data = [new Date(0), new Map([[1, new Set([2n])]]), NaN, -0, undefined, Uint8Array.of(1), Float32Array.of(1), {
  $date: "text",
}];
const inner = new gk.Graph("inner").addNode(gk.thinkNode("think")).setEntry("think");

export const graph = new gk.Graph("frozen", {
  mode: "static",
  maxSteps: 40,
  metadata: { data },
  state: {
    question: "string",
    notes: { type: "list", items: "string", update: "append" },
    best: { default: 1, update: code.fold },
  },
})
  .addNode(gk.planNode("plan", { maxSubgoals: 2, transitions: { replan: "plan" } }))
  .addNode(gk.promptNode("draft", {
    instructions: "Draft an answer.\nCite sources.\n",
    blocks: [gk.secret("HOUSE_STYLE"), code.pick],
    tools: [search],
    modelOverride: gk.runtimeOnly(undefined),
    compaction: { reuseResults: ["search"] },
    outputSchema: { type: "object", properties: { z: {}, a: {} } },
  }))
  .addNode(gk.toolNode("tool", { toolSelector: code.pick }))
  .addNode(gk.routerNode("router", { routes: { more: "draft", enough: "verify" } }))
  .addNode(gk.guardNode("guard", { guards: ["Is polite", code.check, maxLength({ most: 9 })], onFail: "draft" }))
  .addNode(gk.parallelNode("parallel", { nodes: [gk.observeNode("observe"), gk.justifyNode("justify")] }))
  .addNode(gk.fanOutNode("fan", { branches: [{ node: gk.critiqueNode("critique"), overrides: { question: "Why?" } }] }))
  .addNode(
    gk.loopNode("loop", {
      bodyNode: gk.retryNode("retry", { wrappedNode: gk.reflectNode("reflect") }),
      condition: code.check,
    }),
  )
  .addNode(gk.humanNode("human", { timeout: 60 }))
  .addNode(gk.transformNode("transform", { transform: code.pick }))
  .addNode(gk.subgraphNode("subgraph", { subgraph: inner, inheritState: false }))
  .addNode(
    gk.autonomousNode("pool", {
      nodePool: [gk.codeActionNode("code"), gk.synthesizeNode("answer")],
      terminalNodes: ["answer"],
    }),
  )
  .addNode(gk.validateNode("verify", { outputSchema: code.Verdict, onFail: "draft", flags: ["critical"] }))
  .addNode("function", code.fold)
  .setEntry("plan", "tool")
  .addEdge("plan", ["draft", "router"], { group: "fork", filter: code.fold })
  .addRouter("tool", code.pick, ["draft", gk.END])
  .when("draft", "guard", { kind: "tool_called" })
  .when("draft", "human", code.check)
  .loopUntil("transform", { kind: "output", key: "done", value: 1 }, { exitTo: "verify", maxIterations: 3 })
  .setJoin("draft", { merge: code.fold });
