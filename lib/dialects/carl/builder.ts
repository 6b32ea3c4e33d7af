/** Builds reasoning chains in code. */
import { Cursor } from "../../base/cursor.ts";
import { hintFor, type Issue, type Path, refusal, throwIfAny, warn } from "../../base/issues.ts";
import type { Mapping } from "../../base/mapping.ts";
import { END, type State } from "../../base/types.ts";
import { Graph, graphOf } from "../../graph/graph.ts";
import type { GraphSettings } from "../../graph/graph_settings.ts";
import type { GraphNode } from "../../graph/node.ts";
import type { Given, Options, OptionsArgument } from "../../graph/options.ts";
import { Wiring } from "../../graph/wiring.ts";
import { stepName } from "./nodes/reference.ts";
import { reviewChain } from "./review.ts";
import { type Numbered, wire } from "./wiring.ts";
import * as types from "./nodes/types.ts";
import type * as declared from "./nodes/settings.gen.ts";

/** What `new Chain()` takes. */
export type ChainOptions =
  & Options<Omit<declared.ChainSettings, "stepGroups">, never, State>
  & Partial<Pick<GraphSettings, "timeout" | "failFast" | "metadata">>
  & {
    /** The most steps that run at once. `"auto"` leaves it to the runner. Default: 3. */
    readonly maxWorkers?: number | "auto";
    /** Model settings for some steps, by their numbers. */
    readonly stepGroups?: readonly {
      readonly name: string;
      readonly steps: readonly number[];
      readonly llmConfig: Given<declared.LlmConfig, State>;
    }[];
  };

/** @internal The options of step `N`, in a chain whose earlier steps have the numbers `Earlier`. */
export type StepOptions<Settings, Required extends PropertyKey, Earlier, N> =
  & Options<Omit<Settings & declared.ChainStepSettings, "loopBackTo" | "listedDependencies">, Required, State>
  & {
    /** The steps that must finish first. */
    readonly dependencies?: readonly Earlier[];
    /** Repeats the steps numbered from that one to this one, as `loopConfig` says. */
    readonly loopBackTo?: Earlier | N;
  };

/** @internal Adds a step of one type, and gives the same chain, whose type now knows the step's number. */
export type AddStep<Earlier extends number, Settings, Required extends PropertyKey = never> = <N extends number>(
  number: N,
  title: string,
  ...options: OptionsArgument<StepOptions<Settings, Required, Earlier, NoInfer<N>>, Required>
) => Chain<Earlier | N>;

/** @internal A conditional step's settings, with its targets as numbers. */
export type BranchSettings = Omit<declared.ChainConditionalSettings, "branches" | "defaultStep"> & {
  /** The branches, in the order in which they are tried. */
  branches: { condition: string; nextStep: number }[];
  /** The branch to take when no condition holds. */
  defaultStep: number | null;
};

export const DEFAULT_WORKERS = 3;

/**
 * Builds a reasoning chain: numbered steps with dependencies. A dependency on a number that no earlier call
 * gave is a type error. To add steps in a loop, start from `new Chain<number>()`.
 *
 * ```ts
 * import { Chain, chainOutcome, runGraph } from "@graphkeep/graphkeep";
 * import assert from "node:assert/strict";
 *
 * const graph = new Chain("prices")
 *   .transform(1, "Find", { transformType: "extract", inputKey: "$outer_context", expression: "\\d+" })
 *   .transform(2, "List", { dependencies: [1], transformType: "aggregate", inputKey: "$steps.1.result_data" })
 *   .toGraph();
 *
 * const result = await runGraph(graph, { inputs: { outer_context: "Tea is 3, cake is 12" } });
 * assert.equal(chainOutcome(result).output, "3\n12");
 * ```
 */
export class Chain<Earlier extends number = never> {
  readonly #name: string;
  readonly #options: ChainOptions;
  readonly #steps: (Numbered & { readonly node: GraphNode })[] = [];

  /** Makes an empty chain. */
  constructor(name = "graph", options: ChainOptions = {}) {
    this.#name = name;
    this.#options = options;
  }

  /** Adds a step that asks the model, with the input and the history so far. */
  readonly llm: AddStep<Earlier, declared.ChainLlmSettings, "aim"> = this.#adder(types.chainLlmNode);
  /** Adds a step that calls a tool. */
  readonly tool: AddStep<Earlier, declared.ChainToolSettings, "toolName"> = this.#adder(types.chainToolNode);
  /** Adds a step that calls a tool of an MCP server. */
  readonly mcp: AddStep<Earlier, declared.ChainMcpSettings, "server" | "toolName"> = this.#adder(types.chainMcpNode);
  /** Adds a step that reads or changes the memory. */
  readonly memory: AddStep<Earlier, declared.ChainMemorySettings, "operation" | "memoryKey"> = this
    .#adder(types.chainMemoryNode);
  /** Adds a step that reshapes a value. */
  readonly transform: AddStep<Earlier, declared.ChainTransformSettings, "transformType"> = this
    .#adder(types.chainTransformNode);
  /** Adds a step that picks a branch. */
  readonly conditional: AddStep<Earlier, BranchSettings, "branches"> = this.#adder(types.chainConditionalNode);
  /** Adds a step that has the model give JSON that fits a schema. */
  readonly structuredOutput: AddStep<Earlier, declared.ChainStructuredOutputSettings, "outputSchema"> = this
    .#adder(types.chainStructuredOutputNode);
  /** Adds a step that runs another chain. */
  readonly agentHandoff: AddStep<Earlier, declared.ChainAgentHandoffSettings, "subChain"> = this
    .#adder(types.chainAgentHandoffNode);
  /** Adds a step in which the model picks a chain to run. */
  readonly supervisor: AddStep<Earlier, declared.ChainSupervisorSettings, "routingPrompt" | "agents"> = this
    .#adder(types.chainSupervisorNode);
  /** Adds a step that asks a person. */
  readonly humanInput: AddStep<Earlier, declared.ChainHumanInputSettings> = this.#adder(types.chainHumanInputNode);

  /** Makes the method that adds steps of this type. It turns step numbers into node names. */
  #adder(type: (name: string, options: never) => GraphNode): never {
    return ((number: number, title: string, { dependencies = [], ...given }: Mapping = {}) => {
      const index = this.#steps.length;
      if (!Number.isSafeInteger(number)) {
        throw refusal("invalid_value", ["steps", index], "Number the step with an integer");
      }
      if (!Array.isArray(dependencies)) {
        const problem = "Expected a list of step numbers, such as [1]";
        throw refusal("invalid_value", ["steps", index, "dependencies"], problem);
      }
      const branches: number[] = [];
      const named = (target: unknown): unknown => typeof target === "number" ? stepName(target) : target;
      const branch = (target: number): unknown => (branches.push(target), named(target));
      if (Array.isArray(given.branches)) {
        given.branches = given.branches.map((it) => ({ ...it, nextStep: branch(it.nextStep) }));
      }
      if (typeof given.defaultStep === "number") given.defaultStep = branch(given.defaultStep);
      if (typeof given.loopBackTo === "number") given.loopConfig ??= {};
      const settings = { ...given, description: title, loopBackTo: named(given.loopBackTo) };
      const node = type(stepName(number), settings as never);
      this.#steps.push({ number, dependencies, branches, index, node });
      return this;
    }) as never;
  }

  /**
   * Checks the chain and gives it as an ordinary graph, whose nodes are named `step_N`.
   *
   * @param options `onWarning` receives references that cannot resolve. Default: they are printed.
   * @throws {GraphSerializationError} For no steps, a duplicate number, a missing step or a cycle.
   */
  toGraph(options: { readonly onWarning?: (warning: Issue) => void } = {}): Graph {
    if (this.#steps.length === 0) throw refusal("missing_key", ["steps"], "A chain needs at least one step");
    const { maxWorkers = DEFAULT_WORKERS, timeout = null, failFast = false, metadata = {}, ...rest } = this.#options;
    const stepGroups = rest.stepGroups?.map((group) => ({ ...group, steps: group.steps.map(stepName) }));
    const chain = { ...rest, stepGroups } as declared.ChainSettings;
    const maxConcurrency = maxWorkers === "auto" ? null : maxWorkers;
    const { settings } = new Graph(this.#name, { mode: "static", maxConcurrency, timeout, failFast, metadata, chain });

    const cursor = new Cursor();
    const { entry, edges, joins, listed } = wire(this.#steps, cursor);
    throwIfAny(cursor.issues);
    const graph = graphOf({ ...settings, entry });
    for (const { number, node } of this.#steps) {
      graph.addNode(listed.has(number) ? node.with({ listedDependencies: listed.get(number) }) : node);
    }
    for (const { from, to } of edges) graph.addEdge(from, to);
    for (const name of joins) graph.setJoin(name);

    const wiring = new Wiring(graph);
    const reportMissing = (name: unknown, ...path: Path): void => {
      if (graph.nodes.has(name as string)) return;
      cursor.fail("missing_target", [`No node is named ${name}`, hintFor(String(name), graph.nodes)], ...path);
    };
    stepGroups?.forEach(({ steps }, at) =>
      steps.forEach((name, place) => reportMissing(name, "chain", "step_groups", at, "steps", place))
    );
    for (const node of wiring.nodes.values()) {
      for (const { to, setting } of node.targets) if (to !== END) reportMissing(to, ...node.path, ...setting);
    }
    reviewChain(wiring, cursor);
    throwIfAny(cursor.issues);
    warn(cursor.warnings, options);
    return graph;
  }
}
