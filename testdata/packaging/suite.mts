// A user's own suite. `deno test` type-checks Graphkeep with it, under the user's compiler options.
import { Graph } from "@graphkeep/graphkeep";
import { bundledSource } from "@graphkeep/graphkeep/bundled-source";
import { assertRoundTrip } from "@graphkeep/graphkeep/testing";

const step = 2;
const graph = new Graph("count", { state: { n: "number" } }).addNode("add", ({ n }) => ({ n: n + step })).setEntry(
  "add",
);

Deno.test("the graph survives", () =>
  assertRoundTrip(graph, { serializer: bundledSource(), run: { inputs: { n: 1 } } }));
