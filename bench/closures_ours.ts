/** One measurement of bundled source, in a process of its own. Prints milliseconds. */
import { pathToFileURL } from "node:url";
import { median } from "./measure.ts";

const [task, argument] = Deno.args;
const size = Number(argument);
const start = performance.now();
const { Graph, parseGraph, serializeFunction, stringifyGraph, transformNode } = await import("../mod.ts");
const { bundledSource } = await import("../serializers/bundled_source.ts");
const options = { serializer: bundledSource({ packages: task!.endsWith("-import") ? "import" : "bundle" }) };

type State = Record<string, unknown>;
type Transform = (state: State) => unknown;

const routeBy = (field: string, table: State): Transform => (state) => table[String(state[field])] ?? "end";
const routers = (count: number) => Array.from({ length: count }, (_, i) => routeBy(`field${i}`, { yes: `node${i}` }));

function counter(): Transform[] {
  let count = 0;
  return [() => ++count, () => count];
}

class Agent {
  turns = 0;
  step: Transform = () => ++this.turns;
}

function graphOf(transforms: readonly Transform[]) {
  const graph = new Graph("bench");
  transforms.forEach((transform, index) => graph.addNode(transformNode(`node${index}`, { transform })));
  return graph;
}

async function medianTime(rounds: number, job: () => Promise<unknown>): Promise<number> {
  const times = [];
  for (let round = 0; round < rounds; round++) {
    const before = performance.now();
    await job();
    times.push(performance.now() - before);
  }
  return median(times);
}

/** The median milliseconds of a save and of a load, after a first save of one closure. */
async function time(transforms: readonly Transform[], rounds: number): Promise<number[]> {
  const graph = graphOf(transforms);
  await stringifyGraph(graphOf(routers(1)), options);
  let text = "";
  const save = await medianTime(rounds, async () => text = await stringifyGraph(graph, options));
  return [save, await medianTime(rounds, () => parseGraph(text, options))];
}

async function timeBesideData(transforms: readonly Transform[]): Promise<number[]> {
  const unrelated = Array.from({ length: size }, (_, id) => ({ id }));
  return [...await time(transforms, 1), unrelated.length];
}

async function timeSchema(): Promise<number[]> {
  const { z } = await import("zod");
  const schema = z.object({ city: z.string().min(1) });
  return time([(state) => schema.parse(state)], 1);
}

async function timeInstance(): Promise<number[]> {
  const { default: MiniSearch } = await import("minisearch");
  const index = new MiniSearch({ fields: ["text"] });
  index.add({ id: 1, text: "refunds and billing" });
  return time([(state) => index.search(String(state.query))], 1);
}

const tasks: Record<string, () => Promise<number[]>> = {
  async first() {
    await serializeFunction(routers(1)[0]!, options);
    return [performance.now() - start];
  },
  closures: () => time(routers(size), size > 1000 ? 3 : 31),
  records() {
    // About 100 bytes of JSON each.
    const rows = Array.from(
      { length: size * 10_000 },
      (_, id) => ({ id, text: `row ${id} `.padEnd(70, "of text "), ok: true }),
    );
    return time([() => rows], 1);
  },
  async module() {
    await stringifyGraph(graphOf(routers(1)), options);
    const before = performance.now();
    const graph = graphOf((await import(pathToFileURL(`${argument}.mjs`).href)).steps);
    const save = await medianTime(1, () => stringifyGraph(graph, options));
    return [performance.now() - before, save];
  },
  snapshot: () => timeBesideData(counter()),
  field: () => timeBesideData([new Agent().step]),
  zod: timeSchema,
  "zod-import": timeSchema,
  instance: timeInstance,
  "instance-import": timeInstance,
};
console.log(JSON.stringify(await tasks[task!]!()));
