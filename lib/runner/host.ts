/** What the steps of a run share: the caller's options, made ready for use. */
import { isThenable } from "../base/async.ts";
import { deepClone } from "../base/frozen.ts";
import { messageOf } from "../base/issues.ts";
import { Redactor } from "../base/secrets/redact.ts";
import type { State } from "../base/types.ts";
import type { Service } from "../graph/context.ts";
import type { Graph } from "../graph/graph.ts";
import type { Run } from "../graph/step.ts";
import { type Tool, ToolBinding, toolsByName } from "../settings/tool.ts";
import type { History } from "./history.ts";
import type { ExecutionOptions, RunEvent } from "./options.ts";
import type { Plan } from "./plan.ts";
import type { Replay } from "./replay.ts";
import { Stop } from "./stop.ts";

/** The whole run's part, nested graphs included. Release its `stop` when the run is over. */
export class Host {
  readonly options: ExecutionOptions;
  readonly stop: Stop;
  readonly tools: ReadonlyMap<string, Tool>;
  readonly redactor: Redactor | undefined;
  readonly replay: Replay | undefined;
  /** Absent when nobody listens, so that no event is built. */
  readonly emit: ((event: RunEvent) => void) | undefined;
  readonly #injected = new Map<Graph, Map<string, Tool>>();

  constructor(options: ExecutionOptions, secrets: ReadonlyMap<string, string>, replay?: Replay) {
    this.options = options;
    this.tools = toolsByName(options.tools);
    this.redactor = Redactor.of(secrets);
    this.replay = replay;
    this.stop = new Stop(options);
    const { onEvent } = options;
    const onThrow = (error: unknown): void =>
      this.stop.stop({ code: "aborted", message: `onEvent threw: ${messageOf(error)}` });
    this.emit = onEvent && ((event) => {
      try {
        // Tokens are redacted as a stream, since a secret may span several.
        const done: unknown = onEvent(
          this.redactor && event.type !== "token" ? deepClone(event, this.redactor.hide) : event,
        );
        // Left unhandled, the rejection of an async listener would end the process.
        if (isThenable(done)) done.then(undefined, onThrow);
      } catch (error) {
        onThrow(error);
      }
    });
  }

  readonly service = <T>(service: Service<T>): T | undefined =>
    this.options.services?.findLast((provided) => provided.service === service)?.value as T | undefined;

  /** The run's tools, and those that a graph's own nodes hold. */
  injectedTools(graph: Graph): ReadonlyMap<string, Tool> {
    let tools = this.#injected.get(graph);
    if (!tools) {
      this.#injected.set(graph, tools = new Map(this.tools));
      for (const binding of [...graph.nodes.values()].flatMap(({ settings }) => settings.tools ?? [])) {
        if (binding instanceof ToolBinding && binding.tool && !tools.has(binding.name)) {
          tools.set(binding.name, binding.tool);
        }
      }
    }
    return tools;
  }
}

/** One graph's part. */
export interface Scope {
  readonly host: Host;
  readonly plan: Plan;
  readonly stop: Stop;
  readonly inputs: State;
  readonly history: History;
  /** The nodes that this graph is nested in. */
  readonly path: readonly string[];
  /** Runs a graph that one of this graph's nodes holds. */
  readonly runNested: (graph: Graph, start: NestedStart) => Promise<Run>;
}

export interface NestedStart {
  readonly inputs: State;
  readonly path: readonly string[];
  readonly maxSteps: number | undefined;
  readonly earlier: Run | undefined;
}
