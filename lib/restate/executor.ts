/** What a worker holds from run to run: its options, and the graphs that it has loaded. */
import { LRUCache } from "lru-cache";
import { refusal } from "../base/issues.ts";
import { cached } from "../base/mapping.ts";
import { Scanner } from "../base/secrets/scanner.ts";
import { parseRemoteGraph } from "../io/load.ts";
import { prepareProgram, type Program } from "../runner/program.ts";
import type { HostOptions, ServiceOptions } from "./types.ts";

const MAX_GRAPHS = 256;
const STEP_TIMEOUT_SECONDS = 900;

interface Loaded {
  readonly program: Program;
  readonly options: HostOptions;
}

export class Executor {
  readonly stepTimeout: number;
  /** Knows the worker's keys. Unlike secrets, they are never put back. */
  readonly keys: Scanner;
  readonly #options: ServiceOptions;
  readonly #graphs = new LRUCache<string, Promise<Loaded>>({ max: MAX_GRAPHS });
  /** The attempts with a step that is running, or not yet in the journal. */
  readonly #busy = new Set<object>();
  #drained: PromiseWithResolvers<void> | undefined;

  constructor(options: ServiceOptions) {
    this.#options = options;
    this.stepTimeout = options.stepTimeout ?? STEP_TIMEOUT_SECONDS;
    if (!(this.stepTimeout > 0 && Number.isFinite(this.stepTimeout))) {
      throw refusal("invalid_value", ["stepTimeout"], "Give seconds above 0");
    }
    this.keys = new Scanner(options.keys);
  }

  get isDraining(): boolean {
    return this.#drained !== undefined;
  }

  /** Whether the attempt may start a step. If so, draining waits for its `release`. */
  hold(attempt: object): boolean {
    if (!this.isDraining) this.#busy.add(attempt);
    return !this.isDraining;
  }

  /** Returns whether the attempt was held. */
  release(attempt: object): boolean {
    const wasHeld = this.#busy.delete(attempt);
    if (this.#busy.size === 0) this.#drained?.resolve();
    return wasHeld;
  }

  /** Starts no more steps, and waits until those that are running are in the journal. */
  drain(): Promise<void> {
    this.#drained ??= Promise.withResolvers();
    if (this.#busy.size === 0) this.#drained.resolve();
    return this.#drained.promise;
  }

  /** Parses a text only the first time. A refusal is not kept, since its cause may be temporary. */
  load(text: string): Promise<Loaded> {
    return cached<string, Promise<Loaded>>(this.#graphs, text, () =>
      this.#load(text).catch((error) => {
        this.#graphs.delete(text);
        throw error;
      }));
  }

  async #load(text: string): Promise<Loaded> {
    const graph = await parseRemoteGraph(text, this.#options);
    const options = { ...this.#options, ...await this.#options.optionsFor?.(graph) };
    const program = prepareProgram(graph, options);
    // Attached text can end up in a prompt or an output, so it is kept out of the journal as a secret is.
    const attached = textsOf(options.attach)
      .map(([name, text]) => [program.secrets.has(name) ? `attach.${name}` : name, text] as const);
    const secrets = new Map([...attached, ...program.secrets]);
    return { program: { ...program, secrets }, options };
  }
}

function textsOf(values: Readonly<Record<string, unknown>> = {}): [string, string][] {
  return Object.entries(values).filter((entry): entry is [string, string] => typeof entry[1] === "string");
}
