/** A chain's history and memory. Both are derived from its step records, in CARL's order: by wave, then by number. */
import { appendTo, cached, isRecord } from "../../../base/mapping.ts";
import type { State } from "../../../base/types.ts";
import type { Message } from "../../../graph/state.ts";
import type { Step } from "../../../graph/step.ts";

/** A change that a step made to the chain's memory. */
export interface MemoryChange {
  /** What was done. */
  readonly operation: "write" | "append" | "delete";
  /** The namespace. */
  readonly namespace: string;
  /** The key in the namespace. */
  readonly key: string;
  /** What was written or appended. */
  readonly value?: unknown;
}

/** The output of a chain's step. */
export interface ChainOutput {
  /** The step's number. */
  readonly number: number;
  /** The step's title. */
  readonly title: string;
  /** The step's type, such as `llm`. */
  readonly type: string;
  /** What the history shows after the title, such as `TOOL: search`. */
  readonly tag?: string;
  /** Its whole entry in the history, where that is not the usual header and result. */
  readonly entry?: string;
  /** The result as text. */
  readonly result: string;
  /** The result as data, where there is more than text. */
  // deno-lint-ignore no-explicit-any
  readonly data?: any;
  /** The tool that gave the result. */
  readonly tool?: string;
  /** The images and other files that an MCP tool gave. `result` has the label of each. */
  readonly files?: readonly { readonly label: string; readonly mediaType: string; readonly data: string }[];
  /** Its change to the memory. */
  readonly memory?: MemoryChange;
  /** With `share_memory`: the changes that the nested chain made, which come before `memory`. */
  readonly shared?: readonly MemoryChange[];
  /** With `use_message_history`: what the model was asked. */
  readonly asked?: string;
  /** The score from each of the step's metrics. */
  readonly metrics?: Readonly<Record<string, number>>;
  /** Something that went wrong without failing the step. */
  readonly warning?: string;
  /** With a cache: the key, and when the result was made. */
  readonly cached?: { readonly key: string; readonly at: number };
  /** At the end of a loop: which repeat it has just started. */
  readonly repeat?: number;
  /** For a skipped step: the conditionals whose untaken branches it is on. */
  readonly skippedBy?: readonly string[];
}

/** Memory: for each namespace, its values by key. */
export type ChainMemory = Record<string, Record<string, unknown>>;

/** What a chain's run came to. */
export interface ChainOutcome {
  /** The result of the last entry of the history, trimmed. Empty when no step succeeded. */
  readonly output: string;
  /** An entry for each step that succeeded. */
  readonly history: readonly string[];
  /** The memory at the end. */
  readonly memory: ChainMemory;
}

/** The output of a chain's step that succeeded. */
export function outputOf(step: Step | undefined): ChainOutput | undefined {
  const isChainStep = typeof step?.output?.number === "number" && typeof step.output.result === "string";
  return isChainStep && step!.status === "done" ? step!.output : undefined;
}

export function formatEntry({ number, title, tag, entry, result }: ChainOutput): string {
  return entry ?? `Step ${number}. ${title}${tag ? ` [${tag}]` : ""}\nResult: ${result}\n`;
}

/** A step's changes to the memory, in order. */
export function changesOf({ shared = [], memory }: ChainOutput): readonly MemoryChange[] {
  return memory ? [...shared, memory] : shared;
}

/** The history and memory so far. It takes each step in once, so a read costs no more as the run grows. */
export class ChainHistory {
  readonly outputs: ChainOutput[] = [];
  /** The turns of the steps that use message history. */
  readonly messages: Message[] = [];
  readonly #memory = new Map<string, Map<string, unknown>>();
  readonly #waiting = new Map<number, ChainOutput[]>();
  /** Lists that nobody has read since they were copied, and so can be appended to in place. */
  readonly #ownLists = new WeakSet<unknown[]>();
  #seen = 0;
  #wave = 0;

  constructor(inputs: State) {
    for (const [namespace, values] of Object.entries(isRecord(inputs.memory) ? inputs.memory : {})) {
      if (isRecord(values)) this.#memory.set(namespace, new Map(Object.entries(values)));
    }
  }

  /** Takes in the waves before this one, which must have finished. */
  advance(steps: readonly Step[], wave: number): this {
    for (; this.#seen < steps.length; this.#seen++) {
      const step = steps[this.#seen]!;
      const output = outputOf(step);
      if (output) appendTo(this.#waiting, Math.max(step.wave, this.#wave), output);
    }
    for (; this.#wave < wave && this.#waiting.size > 0; this.#wave++) {
      for (const output of this.#waiting.get(this.#wave)?.sort((a, b) => a.number - b.number) ?? []) this.#add(output);
      this.#waiting.delete(this.#wave);
    }
    return this;
  }

  #add(output: ChainOutput): void {
    this.outputs.push(output);
    for (const change of changesOf(output)) this.change(change);
    if (output.asked === undefined) return;
    this.messages.push({ role: "user", content: output.asked }, { role: "assistant", content: output.result });
  }

  change({ operation, namespace, key, value }: MemoryChange): void {
    const values = cached(this.#memory, namespace, () => new Map<string, unknown>());
    if (operation === "delete") values.delete(key);
    else if (operation === "write") values.set(key, value);
    else {
      const held = values.get(key) as unknown[];
      const list = this.#ownLists.has(held) ? held : [held ?? []].flat();
      this.#ownLists.add(list);
      list.push(value);
      values.set(key, list);
    }
  }

  has(namespace: string, key: string): boolean {
    return this.#memory.get(namespace)?.has(key) ?? false;
  }

  canAppend(namespace: string, key: string): boolean {
    return Array.isArray(this.#memory.get(namespace)?.get(key) ?? []);
  }

  read(namespace: string, key: string): unknown {
    const value = this.#memory.get(namespace)?.get(key);
    this.#ownLists.delete(value as unknown[]);
    return value ?? null;
  }

  keys(namespace: string): string[] {
    return [...this.#memory.get(namespace)?.keys() ?? []];
  }

  get entries(): string[] {
    return this.outputs.map(formatEntry);
  }

  get memory(): ChainMemory {
    return Object.fromEntries([...this.#memory.keys()].map((namespace) => [
      namespace,
      Object.fromEntries(this.keys(namespace).map((key) => [key, this.read(namespace, key)])),
    ]));
  }
}

/**
 * Gives the final output, the history and the memory of a chain's run.
 *
 * @param run What `runGraph` or `loadResult` gave.
 */
export function chainOutcome(run: { readonly steps: readonly Step[]; readonly inputs: State }): ChainOutcome {
  const { outputs, entries: history, memory } = new ChainHistory(run.inputs).advance(run.steps, Infinity);
  return { output: outputs.at(-1)?.result.trim() ?? "", history, memory };
}
