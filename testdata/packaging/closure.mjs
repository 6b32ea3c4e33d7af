// `graphkeep run closure.yaml --trust` runs what this saves.
import { Graph, saveGraph } from "@graphkeep/graphkeep";
import { bundledSource } from "@graphkeep/graphkeep/bundled-source";

const adder = (step) => (state) => ({ sum: state.start + step });
await saveGraph(new Graph().addNode("add", adder(2)).setEntry("add"), "closure.yaml", { serializer: bundledSource() });
console.log("ok");
