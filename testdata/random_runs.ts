/** Seeded graphs and chains, and runs of them under random timing, limits, pauses and failures. */
import * as current from "../mod.ts";

export function randomOf(seed) {
  let state = Math.imul(seed + 1, 0x9e3779b1);
  function next() {
    state = state + 0x6d2b79f5 | 0;
    let mixed = Math.imul(state ^ state >>> 15, 1 | state);
    mixed = mixed + Math.imul(mixed ^ mixed >>> 7, 61 | mixed) ^ mixed;
    return ((mixed ^ mixed >>> 14) >>> 0) / 2 ** 32;
  }
  const below = (count) => Math.floor(next() * count);
  return { below, chance: (odds) => next() < odds, pick: (items) => items[below(items.length)] };
}

function hash(text) {
  let value = 7;
  for (let index = 0; index < text.length; index++) value = Math.imul(value ^ text.charCodeAt(index), 16777619);
  return (value ^ value >>> 15) >>> 0;
}

/** What a run's nodes consult. All that they decide follows from what they see, so only timing differs between runs. */
export class World {
  /** What each node saw, each time that it did its work. */
  seen = [];
  /** Once set, nothing fails. */
  isMended = false;
  #random;

  /** Without a seed, nothing is delayed. */
  constructor(seed = undefined) {
    this.#random = seed === undefined ? undefined : randomOf(seed);
  }

  async work(what, fails = false) {
    for (let ticks = this.#random?.pick([0, 0, 3, 10, 40, 150]); ticks > 0; ticks--) await null;
    if (fails && !this.isMended && hash(what) % 3 === 0) throw new Error(`${what} broke`);
    this.seen.push(what);
    return hash(what);
  }
}

const STATE = {
  // The order of a fold shows in `mix`, and any change that is lost or doubled in `count`.
  mix: { type: "integer", update: (all, more) => hash(`${all} ${more}`) },
  count: { type: "integer", update: (all, more) => all + more },
  last: "string",
  item: "integer",
};

/** A graph with forks, routers, fan-outs, loops, budgets, joins, gates and nested graphs, wired at random. */
export function randomGraph(seed, world, { library = current, depth = 0, jumps = true } = {}) {
  const { below, chance, pick } = randomOf(seed);
  const { Graph, END, defineNodeType, subgraphNode } = library;
  const names = Array.from({ length: 2 + below(depth > 0 ? 4 : 9) }, (_, index) => `n${index}`);
  const graph = new Graph(`g${seed}`, { mode: "static", state: STATE });
  const [joinOdds, backOdds] = [pick([0.2, 0.5, 0.9]), pick([0, 0.15, 0.3])];
  const fails = chance(0.25);

  names.forEach((name, index) => {
    const budgeted = () => {
      graph.setLoop(name, { maxIterations: 1 + below(3), ...chance(0.9) && { exitTo: ahead() } });
      return true;
    };
    const ahead = () =>
      index + 1 < names.length ? names[index + 1 + below(Math.min(4, names.length - index - 1))] : END;
    let goesBack = false;
    const target = () => chance(backOdds) ? (goesBack = true, names[below(index + 1)]) : ahead();
    const key = ({ mix, count, last, item }) => `${seed} ${name} ${mix} ${count} ${last} ${item}`;
    const kind = pick(["work", "work", "work", "work", "ask", "gate", "again", "nested", "cached", "jump"]);
    const [yes, no, mayFail] = [ahead(), chance(0.5) ? target() : END, fails && chance(0.3)];
    const jump = kind === "jump" && jumps && chance(0.3) ? target() : undefined;

    if (kind === "nested" && depth < 2) {
      const subgraph = randomGraph(seed * 31 + index + 1e6, world, { library, depth: depth + 1, jumps });
      graph.addNode(subgraphNode(name, { subgraph }));
    } else {
      const run = async ({ state, ask }) => {
        if (kind === "ask" || kind === "gate") await ask({ prompt: key(state) });
        const mix = await world.work(key(state), mayFail);
        const delta = { mix, count: 1, last: name };
        if (kind === "gate") return mix % 2 ? { delta, next: yes } : { delta, next: no, ...denial(library, yes) };
        return { delta, again: kind === "again" && mix % 3 === 0, ...jump && mix % 2 && { next: jump } };
      };
      const settings = kind === "gate"
        ? { transitions: { yes, no } }
        : kind === "cached"
        ? { flags: ["cacheable"] }
        : {};
      graph.addNode(defineNodeType({ type: "work", run })(name, settings));
    }

    for (let edge = 0, edges = kind === "gate" ? below(2) : 1 + below(2); edge < edges; edge++) {
      const targets = [...new Set([target(), ...chance(0.4) ? [target()] : []])];
      const group = targets.includes(name) ? name : chance(0.1) ? "other" : "all";
      const options = { parallel: edge > 0 || kind === "gate", group };
      const roll = (state) => hash(`${edge} ${key(state)}`);
      const way = below(10);
      if (way < 5) graph.addEdge(name, targets, options);
      else if (way < 7) graph.addEdge(name, targets, { ...options, condition: (_, state) => roll(state) % 3 > 0 });
      else if (way < 9) graph.addRouter(name, (state) => targets[roll(state) % targets.length], targets, options);
      else {
        const items = (state) =>
          Array.from(
            { length: roll(state) % 4 },
            (_, item) => ({ to: targets[0], filter: (all) => ({ ...all, item }) }),
          );
        graph.addRouter(name, items, [targets[0]], options);
      }
    }
    if (goesBack || chance(0.15)) budgeted();
    if (chance(joinOdds)) {
      graph.setJoin(
        name,
        chance(0.5) ? { merge: (states) => ({ last: states.map(({ mix }) => mix % 97).join() }) } : {},
      );
    }
  });
  return graph.setEntry(...new Set([names[0], ...chance(0.3) ? [pick(names)] : []]));
}

/** Release 0.1.0 spelt a no another way. */
function denial(library, blocks) {
  return library === current ? { denial: { by: "guard", blocks } } : { guardFailed: true, barred: blocks };
}

/** A chain with conditionals, memory, questions and any number of loops. `tools` is for its run. */
export function randomChain(seed, _world, { library = current } = {}) {
  const { below, chance, pick } = randomOf(seed);
  const count = 2 + below(9);
  const numbers = Array.from({ length: count }, (_, index) => index + 1);
  // Some chains number their steps against the order of their dependencies.
  for (let swaps = chance(0.25) ? 1 + below(3) : 0; swaps > 0; swaps--) {
    const [a, b] = [below(count), below(count)];
    [numbers[a], numbers[b]] = [numbers[b], numbers[a]];
  }
  const chain = new library.Chain(`c${seed}`, { maxWorkers: 1 + below(5) });
  const [loopOdds, fails] = [pick([0.1, 0.25, 0.4]), chance(0.2)];
  numbers.forEach((number, index) => {
    const dependencies = [...new Set(Array.from({ length: index > 0 ? below(3) : 0 }, () => numbers[below(index)]))];
    const reference = () =>
      pick([
        "$history",
        "$memory.log",
        `$steps.${pick(numbers)}.result`,
        `$steps.${dependencies[0] ?? 1}.result`,
        "'x'",
      ]);
    const loopConfig = {
      maxIterations: 1 + below(2),
      ...chance(0.4) && { conditionKey: `$steps.${number}.result_data.odd` },
    };
    const step = { dependencies, ...chance(loopOdds) && { loopBackTo: Math.max(1, number - below(5)), loopConfig } };
    const later = numbers.slice(index + 1);
    const kind = pick(["tool", "tool", "tool", "tool", "memory", "ask", "if", "if"]);
    if (kind === "if" && later.length > 0) {
      const branches = [{ condition: "len(str(v)) % 2 == 1", nextStep: pick(later) }];
      const defaultStep = chance(0.7) ? { defaultStep: pick(later) } : {};
      chain.conditional(number, "If", { ...step, conditionContextKey: reference(), branches, ...defaultStep });
    } else if (kind === "memory") {
      chain.memory(number, "Note", { ...step, operation: "append", memoryKey: "log", valueSource: `'${number}'` });
    } else if (kind === "ask") chain.humanInput(number, "Ask", { ...step, prompt: `Step ${number}` });
    else {
      const inputMapping = { number: `'${number}'`, read: reference(), mayFail: `'${fails && chance(0.3) || ""}'` };
      chain.tool(number, "Work", { ...step, toolName: "work", inputMapping });
    }
  });
  return chain.toGraph({ onWarning() {} });
}

export function toolsOf(world) {
  async function work({ number, read, mayFail }) {
    const value = await world.work(`${number} ${hash(JSON.stringify(read ?? null))}`, Boolean(mayFail));
    return { odd: value % 2, text: "x".repeat(value % 5), value: value % 1000 };
  }
  return { work };
}

/** All of a result that timing must not change, which leaves out the steps' ids, times and order. */
export function meaningOf(result) {
  const { status, error, state, steps, unfinished, skipped, questions } = result;
  const stepOf = ({ node, wave, status, deltas, merged, next, runs }) =>
    JSON.stringify([node, wave, status, deltas, merged, next, runs?.map((run) => meaningOf(run))]);
  return {
    status,
    error,
    // As text, since the order of its keys counts too.
    state: JSON.stringify(state),
    steps: steps.map(stepOf).sort(),
    unfinished: unfinished.map(({ node, wave }) => [node, wave]),
    skipped,
    questions: questions?.map(({ prompt }) => prompt),
    history: questions && current.chainOutcome(result).history,
  };
}

/** Whether a run has few enough steps to be tried many times. Some random wirings multiply their branches. */
export async function isSmall(build) {
  const [world, controller] = [new World(), new AbortController()];
  let steps = 0;
  const onEvent = ({ type }) => type === "node_end" && ++steps > 150 && controller.abort();
  world.isMended = true;
  await current.runGraph(build(world), {
    tools: toolsOf(world),
    onQuestion: () => "yes",
    onEvent,
    signal: controller.signal,
  });
  return !controller.signal.aborted;
}

/**
 * Runs to the end, resuming once after failures, and gives the meaning of the result at each stop. With `answering: "all"` each pause is answered
 * whole, with `"any"` one random question at a time, and with `"live"` the run does not pause.
 */
export async function runThrough(build, { seed = undefined, answering = "all", from = undefined } = {}) {
  const world = new World(seed);
  const random = randomOf(seed ?? 0);
  const graph = build(world);
  const options = () => ({
    tools: toolsOf(world),
    ...seed !== undefined && random.chance(0.5) && { maxConcurrency: 1 + random.below(3) },
    ...answering === "live" && { onQuestion: () => world.work("").then(() => "yes") },
  });
  let result = from ?? await current.runGraph(graph, options());
  const stops = [meaningOf(result)];
  const mayMend = () => !world.isMended && result.status === "failed";
  while (result.questions.length > 0 || mayMend()) {
    world.isMended ||= result.status === "failed";
    const asked = answering === "any" && result.questions.length > 0
      ? [random.pick(result.questions)]
      : result.questions;
    const answers = Object.fromEntries(asked.map(({ id }) => [id, "yes"]));
    if (seed !== undefined && random.chance(0.3)) {
      result = await current.parseResult(await current.stringifyResult(result));
    }
    result = await current.resumeGraph(graph, result, { ...options(), answers });
    stops.push(meaningOf(result));
  }
  return { stops, end: stops.at(-1), seen: world.seen.filter(Boolean).sort(), result };
}
