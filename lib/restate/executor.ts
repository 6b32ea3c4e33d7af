/** What a worker holds from run to run: its options, and the graphs that it has loaded. */
import { parseRemoteGraph } from "../formats/load.ts";
import { refusal } from "../graph/issues.ts";
import { type Program, programOf } from "../runner/program.ts";
import { Redactor } from "../runner/secrets.ts";
import type { HostOptions, ServiceOptions } from "./types.ts";
import { Recent } from "./recent.ts";

const KEPT_GRAPHS = 256;
const STEP_TIMEOUT_SECONDS = 900;

export interface Loaded {
  readonly program: Program;
  readonly options: HostOptions;
}

export class Executor {
  readonly stepTimeout: number;
  /** Takes the keys out of a text for good. */
  readonly hideKeys: ((text: string) => string) | undefined;
  /** Set once the worker is closing: it finishes its steps, and starts no more. */
  isDraining = false;
  readonly #options: ServiceOptions;
  readonly #graphs = new Recent<Promise<Loaded>>(KEPT_GRAPHS);

  constructor(options: ServiceOptions) {
    this.#options = options;
    this.stepTimeout = options.stepTimeout ?? STEP_TIMEOUT_SECONDS;
    if (!(this.stepTimeout > 0 && Number.isFinite(this.stepTimeout))) {
      throw refusal("invalid_value", ["stepTimeout"], "Give seconds above 0");
    }
    this.hideKeys = Redactor.of(new Map(textsOf(options.keys)))?.hide;
  }

  /** Parses a text only the first time. A refusal is not kept, since its cause may pass. */
  load(text: string): Promise<Loaded> {
    return this.#graphs.get(text, () =>
      this.#load(text).catch((error) => {
        this.#graphs.delete(text);
        throw error;
      }));
  }

  async #load(text: string): Promise<Loaded> {
    const graph = await parseRemoteGraph(text, this.#options);
    const options = { ...this.#options, ...await this.#options.optionsFor?.(graph) };
    const program = programOf(graph, options);
    // Attached text can end up in a prompt or an output, so it is kept out of the journal as a secret is.
    const attached = textsOf(options.attach).map(([name, text]) => {
      return [program.secrets.has(name) ? `attach.${name}` : name, text] as const;
    });
    return { program: { ...program, secrets: new Map([...attached, ...program.secrets]) }, options };
  }
}

function textsOf(values: Readonly<Record<string, unknown>> = {}): [string, string][] {
  return Object.entries(values).filter((entry): entry is [string, string] => typeof entry[1] === "string");
}
