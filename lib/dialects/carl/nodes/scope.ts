/** What a running step can read: the inputs, and what the waves before its own have done. */
import { cached, isRecord } from "../../../base/mapping.ts";
import type { State } from "../../../base/types.ts";
import type { NodeContext } from "../../../graph/context.ts";
import type { BaseSettings } from "../../../graph/node.ts";
import type { Step } from "../../../graph/step.ts";
import { type ChainIndex, indexChain } from "./chain_index.ts";
import { ChainHistory, type ChainOutput, changesOf, formatEntry, outputOf } from "./history.ts";
import { parseIfJson, valueAt } from "./python.ts";
import { parseReference, type Reference, type STEP_FIELDS } from "./reference.ts";
import type { ChainStepSettings } from "./settings.gen.ts";

export type StepContext<Own = unknown> = NodeContext<Own & ChainStepSettings & BaseSettings>;

/** Inputs that stand for parts of CARL's context, and so are not the text to work on. */
const HOST_INPUTS = ["memory", "system_prompt", "events", "ltm"];

const histories = new WeakMap<readonly Step[], ChainHistory>();

export class StepScope {
  readonly chain: ChainIndex;
  readonly #context: StepContext;

  constructor(context: StepContext) {
    this.#context = context;
    this.chain = indexChain(context.graph);
  }

  /** Only a step that waits for the earlier waves may read this, or timing would change what it sees. */
  get history(): ChainHistory {
    const { steps, inputs, wave } = this.#context;
    return cached(histories, steps, () => new ChainHistory(inputs)).advance(steps, wave);
  }

  /** The input that the chain works on: `outer_context`, or else the only text input, or else all the inputs. */
  get input(): unknown {
    const { inputs } = this.#context;
    if (inputs.outer_context !== undefined) return inputs.outer_context;
    const own = Object.entries(inputs).filter(([key]) => !HOST_INPUTS.includes(key));
    if (own.length === 0) return "";
    return own.length === 1 && typeof own[0]![1] === "string" ? own[0]![1] : Object.fromEntries(own);
  }

  /** Throws for memory that was given without namespaces, which would otherwise read as empty. */
  checkMemoryInput(): void {
    const memory = this.#context.inputs.memory ?? {};
    if (isRecord(memory) && Object.values(memory).every(isRecord)) return;
    throw new TypeError("The input memory needs namespaces. Give it as { default: { key: value } }");
  }

  /** The value of a reference, or null if it has none. */
  readonly read = (text: string): unknown => {
    const reference = parseReference(text);
    const { inputs, graph } = this.#context;
    switch (reference.kind) {
      case "literal":
        return reference.value;
      case "history":
        return entryAt(this.history.outputs, reference.index);
      case "memory":
        this.checkMemoryInput();
        return this.chain.mayChange(reference.namespace, reference.key)
          ? this.history.read(reference.namespace, reference.key)
          : valueAt(inputs, ["memory", reference.namespace, reference.key]);
      case "step":
        return this.#step(reference);
      case "inputs":
        return valueAt(inputs, reference.path);
      case "chain_metadata":
        return valueAt(graph.settings.metadata, reference.path);
      case "outer_context":
        return this.#outerContext(reference.path, inputs);
      case "unknown":
        return null;
    }
  };

  /** Reads a reference as it will stand once this step's own output is in. */
  readAfter(own: ChainOutput, text: string): unknown {
    const reference = parseReference(text);
    if (reference.kind === "step" && reference.number === own.number) return partOf(own, reference);
    if (reference.kind === "history") return entryAt([...this.history.outputs, own], reference.index);
    if (reference.kind !== "memory") return this.read(text);
    const { namespace, key } = reference;
    const after = new ChainHistory({ memory: { [namespace]: { [key]: this.read(text) } } });
    for (const change of changesOf(own)) after.change(change);
    return after.read(namespace, key);
  }

  /** Reads each reference of a mapping. */
  readAll(mapping: Readonly<Record<string, string>>): Record<string, unknown> {
    return Object.fromEntries(Object.entries(mapping).map(([key, text]) => [key, this.read(text)]));
  }

  #step(reference: StepReference): unknown {
    const { stepsOf, wave } = this.#context;
    const name = this.chain.names.get(reference.number);
    const output = name && outputOf(stepsOf(name).findLast((step) => step.wave < wave && step.status === "done"));
    return output ? partOf(output, reference) : null;
  }

  #outerContext(path: readonly string[], inputs: State): unknown {
    const { input } = this;
    const text = typeof input === "string" ? input.trim() : undefined;
    const value = text === undefined ? input : /^[{["]/.test(text) ? parseIfJson(text) : text;
    return valueAt(value, path) ??
      (inputs.outer_context === undefined && path.length > 0 ? valueAt(inputs, path) : null);
  }
}

type StepReference = Reference & { readonly kind: "step" };

function partOf({ number, title, type, result, data, tool }: ChainOutput, { into, path }: StepReference): unknown {
  // CARL gives a person's answer inside a record of how the question ended.
  const details = data ?? (type === "human_input" ? { status: "answered", value: result } : undefined);
  const record = {
    step_number: number,
    title,
    step_type: type,
    result,
    result_data: details,
    tool_name: tool,
  } satisfies Record<typeof STEP_FIELDS[number], unknown>;
  return valueAt(into === "record" ? record : (path.length > 0 ? details : data) ?? result, path);
}

function entryAt(outputs: readonly ChainOutput[], index: number | undefined): string | null {
  if (index === undefined) return outputs.map(formatEntry).join("\n");
  if (outputs.length === 0) return null;
  const output = outputs.at(index);
  if (!output) throw new RangeError(`$history[${index}] is past the history, whose length is ${outputs.length}`);
  return formatEntry(output);
}
