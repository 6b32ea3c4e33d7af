/** How validating a chain grows with its size, and how near a run comes to its critical path. */
import { setTimeout as sleep } from "node:timers/promises";
import { Chain, parseGraph, runGraph } from "../mod.ts";
import { median, ms, printTable, race, ratio } from "./measure.ts";

interface Planned {
  readonly number: number;
  readonly dependencies: number[];
  /** Milliseconds. */
  readonly takes: number;
}

let seed = 6;
function random(): number {
  return (seed = (seed * 48271) % 2147483647) / 2147483647;
}

/** Each step depends on up to two of the `reach` steps before it. One in six is slow. */
function randomSteps(count: number, reach: number): Planned[] {
  return Array.from({ length: count }, (_, number) => {
    const picks = Array.from({ length: random() < 0.3 ? 2 : 1 }, () => number - 1 - Math.floor(random() * reach));
    const takes = Math.round(random() < 1 / 6 ? 100 + random() * 100 : 15 + random() * 20);
    return { number, dependencies: [...new Set(picks)].filter((pick) => pick >= 0), takes };
  });
}

function chainOf(steps: readonly Planned[]): Chain<number> {
  const chain = new Chain<number>("bench", { maxWorkers: "auto" });
  for (const { number, dependencies, takes } of steps) {
    const before = dependencies.length > 0 ? `$steps.${dependencies[0]}.result` : "$outer_context";
    chain.tool(number, "Work", { dependencies, toolName: "work", inputMapping: { takes: `'${takes}'`, before } });
  }
  return chain;
}

function jsonOf(steps: readonly Planned[]): string {
  return JSON.stringify({
    steps: steps.map(({ number, dependencies }) => ({
      number,
      title: "Work",
      dependencies,
      step_type: "tool",
      step_config: { tool_name: "work", input_mapping: { before: `$steps.${dependencies[0] ?? 0}.result` } },
    })),
  });
}

const instant = { tools: { work: () => "done" }, onWarning() {} };
const sizes = [];
for (const count of [1000, 10_000, 100_000]) {
  const steps = randomSteps(count, 20);
  const text = jsonOf(steps);
  const graph = await parseGraph(text, instant);
  const times = await race({
    bare: () => JSON.parse(text),
    load: () => parseGraph(text, instant),
    build: () => chainOf(steps).toGraph(),
    run: () => runGraph(graph, instant),
  }, 1000);
  const each = (time: number): string => `${(time * 1000 / count).toFixed(1)} µs`;
  sizes.push([count.toLocaleString("en"), ...Object.values(times).map(each), ms(times.load)]);
}
console.log("Time for each step:\n");
printTable(["Steps", "JSON.parse", "Load and validate", "Build and validate", "Run", "Whole load"], sizes);

/** The length of the longest path, each step counting for its own time. */
function criticalPath(steps: readonly Planned[], cost: (step: Planned) => number): number[] {
  const ends: number[] = [];
  for (const step of steps) {
    ends.push(
      Math.max(0, ...step.dependencies.map((number) => ends[number]!)) +
        cost(step),
    );
  }
  return ends;
}

/** CARL's schedule, with nothing else to pay for: each batch waits for the whole of the one before. */
async function inBatches(steps: readonly Planned[]): Promise<void> {
  const batches = criticalPath(steps, () => 1);
  for (let batch = 1; batches.includes(batch); batch++) {
    await Promise.all(
      steps.filter(({ number }) => batches[number] === batch).map(({ takes }) => sleep(takes)),
    );
  }
}

async function timed(work: () => Promise<unknown>): Promise<number> {
  const times = [];
  for (let round = 0; round < 3; round++) {
    const start = performance.now();
    await work();
    times.push(performance.now() - start);
  }
  return median(times);
}

const tools = { work: ({ takes }: { takes: string }) => sleep(Number(takes), "done") };
const runs = [];
for (const [count, reach] of [[12, 5], [50, 15], [300, 80]] as const) {
  const steps = randomSteps(count, reach);
  const graph = chainOf(steps).toGraph();
  const best = Math.max(...criticalPath(steps, ({ takes }) => takes));
  const ours = await timed(async () => {
    const { error } = await runGraph(graph, { tools });
    if (error) throw new Error(error.message);
  });
  const batched = await timed(() => inBatches(steps));
  runs.push([count, ms(best), `${ms(ours)} (${ratio(ours, best)})`, `${ms(batched)} (${ratio(batched, best)})`]);
}
console.log("A run with tools that take uneven times, and free workers:\n");
printTable(["Steps", "Critical path", "Graphkeep", "Batch by batch"], runs);
