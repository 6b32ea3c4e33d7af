/** The second phase of loading: supplies the code that a document names. */
import { Cursor } from "../base/cursor.ts";
import {
  byOption,
  GraphSerializationError,
  type Issue,
  type IssueCode,
  issueOf,
  messageOf,
  type Reason,
  refusal,
  spellingHint,
  throwIfAny,
} from "../base/issues.ts";
import { cached, isDeepEqual } from "../base/mapping.ts";
import { GraphNode } from "../graph/node.ts";
import { fieldDeclarations } from "../graph/zod_state.ts";
import { CODE_FORMS } from "../settings/build.ts";
import type { LeafShape } from "../settings/shape.ts";
import { fitsLeaf } from "../settings/union.ts";
import { carriesAny, fitsKey, isCarried, keepRunTools, type Supplied, withCarried } from "./carried.ts";
import type { CodecOptions } from "./catalog.ts";
import { isNodeCode } from "./declarations.ts";
import type { Need, Reading } from "./document.ts";
import { BUILDERS } from "./recipes.ts";
import { type Resolution, resolveByImport, resolveRegistered } from "./references.ts";
import type { Json } from "./serializer.ts";
import { decodeValue } from "./value_decoder.ts";

/** The problem, if the code is not of the kind that the need wants. */
function kindProblem({ wanted, name }: Need, value: unknown): Reason | undefined {
  if (wanted === "any") return undefined;
  if (wanted === "state") {
    if (fieldDeclarations(value)) return undefined;
    return [`${name} is not state fields`, 'Export an object such as { question: "string" }'];
  }
  if (wanted === "node_type") {
    if (isNodeCode(value)) return undefined;
    return [`${name} cannot run`, "Export a node type, a function or a class with run()"];
  }
  const fits = wanted === "node"
    ? value instanceof GraphNode || typeof value === "function"
    : fitsLeaf({ kind: wanted } as LeafShape, value, CODE_FORMS);
  return fits ? undefined : [`${name || "What the serializer loaded"} is not a ${wanted}`, "Refer to one that is"];
}

/**
 * Finds the code for one load. Registered code is handed to the reader at once, so most documents are walked only once.
 * One that needs imports or a serializer is read again when those have run.
 */
export class Linker {
  #options: CodecOptions;
  /** What has been imported, by its reference, and what has been deserialized, by its path. */
  readonly #loaded = new Map<string, Resolution>();
  readonly #registered = new Map<string, Resolution | undefined>();

  constructor(options: CodecOptions) {
    this.#options = options;
  }

  /** The reader's `resolve` option. */
  readonly resolve = (need: Need): unknown => {
    const resolution = this.#lookUp(need);
    return resolution && "value" in resolution && !kindProblem(need, resolution.value) ? resolution.value : undefined;
  };

  #lookUp({ name, path }: Need): Resolution | undefined {
    if (name === "") return this.#loaded.get(JSON.stringify(path));
    return cached(this.#registered, name, () => resolveRegistered(name, this.#options)) ?? this.#loaded.get(name);
  }

  /** Why a need cannot be met, as far as is known yet. */
  #issueWith(need: Need): Issue | undefined {
    if (!need.wanted) return unmet(need, this.#options);
    const resolution = this.#lookUp(need);
    const problem = resolution && ("problem" in resolution ? resolution.problem : kindProblem(need, resolution.value));
    return problem ? issueOf("missing_reference", need.path, problem) : undefined;
  }

  #check(needs: readonly Need[], earlier: readonly Issue[] = []): void {
    throwIfAny([...earlier, ...needs.map((need) => this.#issueWith(need)).filter((issue) => issue !== undefined)]);
  }

  /** Nothing is imported or deserialized until every check that needs neither has passed. */
  async link<T>(reading: Reading<T>): Promise<T> {
    this.#check(reading.needs, reading.issues);
    const pending = reading.needs.filter((need) => need.wanted && !this.#lookUp(need));
    if (pending.length === 0 && !carriesAny(reading.code)) return reading.value;

    for (const need of pending) {
      if (need.stored || this.#lookUp(need)) continue;
      this.#loaded.set(need.name, await resolveByImport(need.name, this.#options.base));
    }
    this.#check(pending);
    const stored = pending.filter((need) => need.stored);
    // A second batch would not share the first one's variables.
    if (stored[0] && !reading.code) {
      throw refusal("serializer", stored[0].path, ["This code has moved", "Save the graph again"]);
    }
    const values = stored.length > 0 ? await this.#deserialize(stored, reading) : [];
    stored.forEach(({ path }, index) => this.#loaded.set(JSON.stringify(path), { value: values[index] }));
    this.#check(stored);
    // Only now can the settings of a carried type be read, and they may need more.
    const supplied = carriesAny(reading.code) ? this.#withCarried(reading) : undefined;
    const again = reading.readAgain(supplied);
    const value = await this.link({ ...again, needs: again.needs.filter((need) => !isCarried(need, reading.code)) });
    if (supplied) keepRunTools(value, reading.code!, supplied.tools);
    return value;
  }

  #withCarried({ code, needs }: Reading<unknown>): Supplied {
    const section = needs.find(({ kind }) => kind === "serializer")!.path.slice(0, -1);
    const supplied = withCarried(this.#options, code!, (key, name) => {
      const path = [...section, key, name];
      const value = this.resolve(needs.find((need) => isDeepEqual(need.path, path))!);
      if (fitsKey(key, value)) return value;
      throw refusal("invalid_value", path, [`This does not belong among the ${key}`, "Save the graph again"]);
    });
    this.#options = { ...this.#options, ...supplied };
    return supplied;
  }

  async #deserialize(stored: readonly Need[], { code, signedBy }: Reading<unknown>): Promise<readonly unknown[]> {
    const { serializer, modules, base } = this.#options;
    const decode = (data: unknown): Json => decodeValue(data, new Cursor()) as Json;
    try {
      const values = stored.map((need) => decode(need.stored!.$code));
      const context = { modules, base, builders: BUILDERS, ...signedBy && { signedBy } };
      return await serializer.load!({ values, shared: decode(code!.shared) }, context);
    } catch (cause) {
      const message = `The ${serializer.name} serializer failed: ${messageOf(cause)}`;
      throw new GraphSerializationError([{ code: "serializer", path: ["code"], message }], { cause });
    }
  }
}

/** The issue, if the options do not give the tool, type, module or serializer that a document needs. */
export function unmet({ kind, name, path }: Need, options: CodecOptions): Issue | undefined {
  const { tools, nodeTypes, components, modules, serializer } = options;
  const missing = (code: IssueCode, problem: string, option: string, known: Iterable<string>): Issue => {
    const fix = kind === "node_type" ? `Pass your own in ${option}` : `Pass it in ${option}`;
    return issueOf(code, path, [problem, fix, { ...spellingHint(name, known), ...byOption(option, name) }]);
  };
  if (kind === "node_type") return missing("unknown_type", `Unknown node type ${name}`, "nodeTypes", nodeTypes.keys());
  if (kind === "component") {
    return missing("unknown_type", `Unknown component ${name}`, "components", components.keys());
  }
  if (kind === "tool" && !tools.has(name)) {
    return missing("missing_tool", `The tool ${name} was not given`, "tools", tools.keys());
  }
  if (kind === "module" && !Object.hasOwn(modules, name)) {
    return missing("missing_reference", `The code needs the module ${name}`, "modules", Object.keys(modules));
  }
  if (kind !== "serializer" || (serializer.name === name && serializer.load)) return undefined;
  const factory = name === "bundled-source" ? "bundledSource()" : `the serializer named ${name}`;
  const problem = `The file holds code saved by the ${name} serializer, and none of it was run`;
  const fix = `If you trust the file, pass serializer: ${factory}`;
  return issueOf("serializer", path, [problem, fix, byOption("serializer", name)]);
}
