/** What the steps of a run share: the caller's options, made ready for use. */
import { isThenable } from "../base/async.ts";
import { messageOf } from "../base/issues.ts";
import { cached } from "../base/mapping.ts";
import { type Scanner, scannerOf } from "../base/secrets/scanner.ts";
import { toolsForRun } from "../codec/carried.ts";
import type { Service } from "../graph/context.ts";
import type { Graph } from "../graph/graph.ts";
import type { Run } from "../graph/step.ts";
import { type Tool, ToolBinding } from "../settings/tool.ts";
import type { Attempt } from "./attempts.ts";
import { Causes } from "./causes.ts";
import { Frame, type RunLog } from "./frame.ts";
import type { Replay } from "./journal.ts";
import type { Limits } from "./limits.ts";
import type { ExecutionOptions, RunEvent } from "./options.ts";
import type { Program } from "./program.ts";
import type { Scheduler, SchedulerStart } from "./scheduler.ts";
import { Stop } from "./stop.ts";
import { Tracing } from "./tracing.ts";

interface RunNames {
  readonly id?: string | undefined;
  readonly thread?: string | undefined;
  /** Tells the run from an earlier one of the same id. */
  readonly startedAt?: number | undefined;
  /** Whether the run began on another version of the graph. */
  readonly isUpgraded?: boolean | undefined;
  readonly mustStore?: boolean | undefined;
}

/** Shared by the whole run, nested graphs included. Release its `stop` when the run is over. */
export class Host {
  readonly options: ExecutionOptions;
  readonly stop: Stop;
  readonly tools: ReadonlyMap<string, Tool>;
  readonly scanner: Scanner;
  readonly replay: Replay | undefined;
  /** Absent when nobody listens, so that no event is built. */
  readonly emit: ((event: RunEvent) => void) | undefined;
  /** Absent when no tracer is set. */
  readonly tracing: Tracing | undefined;
  readonly causes: Causes = new Causes();
  readonly runId: string;
  readonly frame: Frame;
  readonly isUpgraded: boolean;
  /** Whether the run may pause or has a store. */
  readonly mustStore: boolean;
  /** Absent without a store. */
  log: RunLog | undefined;
  readonly #injected = new Map<Graph, Map<string, Tool>>();

  constructor(options: ExecutionOptions & RunNames, { source, secrets }: Program, replay?: Replay) {
    this.runId = options.id ?? crypto.randomUUID();
    this.frame = new Frame([this.runId, options.startedAt]);
    this.options = options;
    this.mustStore = options.mustStore ?? false;
    this.isUpgraded = options.isUpgraded ?? false;
    this.tools = toolsForRun(source, options.tools);
    this.scanner = scannerOf(secrets);
    this.replay = replay;
    this.stop = new Stop(options);
    this.tracing = Tracing.of(options, { runId: this.runId, thread: options.thread, scanner: this.scanner });
    const { onEvent } = options;
    const onThrow = (error: unknown): void =>
      this.stop.stop({ code: "aborted", message: `onEvent threw: ${messageOf(error)}` }, error);
    this.emit = onEvent && ((event) => {
      try {
        // Tokens are redacted as a stream, since a secret may span several.
        const done: unknown = onEvent(
          event.type === "token" || event.type === "reasoning" ? event : this.scanner.hideIn(event),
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
    return cached(this.#injected, graph, () => {
      const tools = new Map(this.tools);
      for (const binding of [...graph.nodes.values()].flatMap(({ settings }) => settings.tools ?? [])) {
        if (binding instanceof ToolBinding && binding.tool && !tools.has(binding.name)) {
          tools.set(binding.name, binding.tool);
        }
      }
      return tools;
    });
  }
}

/** Where in a run some steps are. */
export interface Place {
  /** The nodes that they are nested in. */
  readonly path: readonly string[];
  /** What comes before their own ids in a `stepId`. */
  readonly idPrefix: string;
  /** That of their graph's run, or a nested node's own. */
  readonly frame: Frame;
  /** The attempt that they are part of. Absent at the top. */
  readonly attempt?: Attempt | undefined;
}

/** What the steps of one graph's run share. A nested graph has a scope of its own. */
export interface RunScope extends Pick<Scheduler, "plan" | "inputs" | "history">, Place {
  readonly host: Host;
  readonly limits: Limits;
  readonly stop: Stop;
  /** Runs a graph that a node holds. */
  readonly runNested: (graph: Graph, start: Omit<SchedulerStart, "state">, place: Place) => Promise<Run>;
}
