/** What every `FunctionSerializer` must do, as tests. */
import assert from "node:assert/strict";
import { test as nodeTest } from "node:test";
import { GraphSerializationError } from "../base/issues.ts";
import { END } from "../base/types.ts";
import type { AnyFunction, FunctionSerializer, Modules } from "../codec/serializer.ts";
import { Graph } from "../graph/graph.ts";
import { defineNodeType } from "../graph/node.ts";
import { setting } from "../graph/setting.ts";
import { graphFromConfig, parseGraph } from "../io/load.ts";
import type { GraphIoOptions } from "../io/options.ts";
import { deserializeFunction, serializeFunction } from "../io/parts.ts";
import { graphToConfig, stringifyGraph } from "../io/save.ts";

/** The options of {@linkcode testSerializer}. */
export interface SerializerContractOptions {
  /** Makes the serializer under test. It is given the functions that the tests expect it to save, by name. */
  readonly create: (functions: Readonly<Record<string, AnyFunction>>) => FunctionSerializer;
  /** Registers one test. Default: `test` from `node:test`, which `deno test` runs too. */
  readonly test?: (name: string, run: () => Promise<void>) => unknown;
}

function double(state: { n?: number }): number {
  return state.n! * 2;
}

async function shout(state: { text?: string }): Promise<string> {
  return await Promise.resolve(`${state.text}: "é\n#`.toUpperCase());
}

function count(): void {
  (globalThis as { graphkeepContractCalls?: number }).graphkeepContractCalls!++;
}

function adding(amount: number): AnyFunction {
  return (state) => state.n + amount;
}

const FUNCTIONS = { double, shout, count };
const MODULES: Modules = { "./functions.ts": FUNCTIONS };

/** A type of its own, so that the contract holds whatever types the package has. */
const transformNode = defineNodeType({ type: "contract", settings: { transform: setting.fn<AnyFunction>() } });

function graphOf(functions: Readonly<Record<string, AnyFunction>>): Graph {
  const graph = new Graph("contract");
  for (const [name, transform] of Object.entries(functions)) graph.addNode(transformNode(name, { transform }));
  return graph;
}

function transformOf(graph: Graph, name: string): AnyFunction {
  return graph.node(name).settings.transform as AnyFunction;
}

const CONTRACT: Readonly<Record<string, (options: GraphIoOptions) => Promise<void>>> = {
  async "rebuilds one function from its string"(options) {
    const copy = await deserializeFunction(await serializeFunction(double, options), options);
    assert.equal(copy({ n: 21 }), 42);
  },

  async "returns each function to its own setting, in every format"(options) {
    const graph = graphOf({ first: shout, second: double, third: shout }).when("first", END, double as AnyFunction);
    const copies = [
      await parseGraph(await stringifyGraph(graph, options), options),
      await parseGraph(await stringifyGraph(graph, { ...options, format: "json" }), options),
      await graphFromConfig(JSON.parse(JSON.stringify(await graphToConfig(graph, options))), options),
    ];
    for (const copy of copies) {
      assert.equal(await transformOf(copy, "first")({ text: "a" }), await shout({ text: "a" }));
      assert.equal(transformOf(copy, "second")({ n: 2 }), 4);
      assert.equal(await transformOf(copy, "third")({ text: "b" }), await shout({ text: "b" }));
      assert.equal((copy.edges[0]!.condition as AnyFunction)({ n: 3 }), 6);
    }
  },

  async "gives the same bytes for the same graph, and for its loaded copy"(options) {
    const text = await stringifyGraph(graphOf(FUNCTIONS), options);
    assert.equal(await stringifyGraph(graphOf(FUNCTIONS), options), text);
    assert.equal(await stringifyGraph(await parseGraph(text, options), options), text);
  },

  async "saves closures faithfully, or refuses them by node and setting"(options) {
    let text: string;
    try {
      text = await stringifyGraph(graphOf({ one: adding(1), ten: adding(10) }), options);
    } catch (error) {
      assert.ok(error instanceof GraphSerializationError);
      assert.deepEqual(error.issues[0]!.path, ["nodes", "one", "transform"]);
      return;
    }
    const copy = await parseGraph(text, options);
    assert.deepEqual([transformOf(copy, "one")({ n: 1 }), transformOf(copy, "ten")({ n: 1 })], [2, 11]);
  },

  async "does not call a function to save or load it"(options) {
    const calls = globalThis as { graphkeepContractCalls?: number };
    calls.graphkeepContractCalls = 0;
    try {
      await parseGraph(await stringifyGraph(graphOf({ count }), options), options);
      assert.equal(calls.graphkeepContractCalls, 0);
    } finally {
      delete calls.graphkeepContractCalls;
    }
  },
};

/**
 * Registers the tests that every serializer must pass.
 *
 * ```ts
 * import type { FunctionSerializer } from "@graphkeep/graphkeep";
 * import { testSerializer } from "@graphkeep/graphkeep/testing";
 *
 * // Call this at the top level of a test file.
 * function testMine(create: () => FunctionSerializer) {
 *   testSerializer("my serializer", { create });
 * }
 * ```
 */
export function testSerializer(name: string, { create, test = nodeTest }: SerializerContractOptions): void {
  for (const [promise, check] of Object.entries(CONTRACT)) {
    test(`${name} ${promise}`, () =>
      check({ serializer: create(FUNCTIONS), modules: MODULES, nodeTypes: [transformNode] }));
  }
}
