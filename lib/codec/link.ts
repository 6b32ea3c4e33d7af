/** The second phase of loading: meets what a document needs, and builds the live object. */
import { Cursor } from "../base/cursor.ts";
import {
  byOption,
  GraphSerializationError,
  type Issue,
  type IssueCode,
  issueOf,
  messageOf,
  type Reason,
  spellingHint,
  throwIfAny,
} from "../base/issues.ts";
import { GraphNode } from "../graph/node.ts";
import { fieldDeclarations } from "../graph/zod_state.ts";
import { CODE_FORMS } from "../settings/build.ts";
import type { LeafShape } from "../settings/walker.ts";
import type { CodecOptions } from "./catalog.ts";
import { isNodeCode } from "./declarations.ts";
import type { CodeSection, Need, Reading } from "./document.ts";
import { Linker } from "./linker.ts";
import { type Resolution, resolveByImport, resolveRegistered } from "./references.ts";
import type { Json } from "./serializer.ts";
import { decodeValue } from "./value_decoder.ts";

/** Nothing is imported or deserialized until every check that needs neither has passed. */
export async function link<T>(
  reading: Reading<unknown>,
  options: CodecOptions,
  build: (linker: Linker) => T,
): Promise<T> {
  const { needs } = reading;
  const issues = [...reading.issues];
  const code = new Map<unknown, unknown>();
  const accept = (need: Need, resolution: Resolution): void => {
    const problem = "problem" in resolution ? resolution.problem : wrongKind(need, resolution.value);
    if (problem !== undefined) issues.push(issueOf("missing_reference", need.path, problem));
    else code.set(need.stored ?? need.name, (resolution as { value: unknown }).value);
  };

  const toImport: Need[] = [];
  const stored: Need[] = [];
  const resolved = new Map<string, Resolution | undefined>();
  for (const need of needs) {
    if (need.kind === "reference") {
      if (!resolved.has(need.name)) resolved.set(need.name, resolveRegistered(need.name, options));
      const resolution = resolved.get(need.name);
      if (resolution) accept(need, resolution);
      else toImport.push(need);
    } else if (need.kind === "code") stored.push(need);
    else {
      const issue = unmet(need, options);
      if (issue) issues.push(issue);
    }
  }
  throwIfAny(issues);

  for (const need of toImport) {
    if (!resolved.get(need.name)) resolved.set(need.name, await resolveByImport(need.name, options.base));
    accept(need, resolved.get(need.name)!);
  }
  if (stored.length > 0 && issues.length === 0) {
    const values = await deserialize(stored, reading.code!, options);
    stored.forEach((need, index) => accept(need, { value: values[index] }));
  }
  throwIfAny(issues);

  const linker = new Linker(options, code, reading.built);
  const built = build(linker);
  throwIfAny(linker.issues);
  return built;
}

async function deserialize(
  stored: readonly Need[],
  section: CodeSection,
  options: CodecOptions,
): Promise<readonly unknown[]> {
  const { serializer, modules, base } = options;
  const plain = (data: unknown): Json => decodeValue(data, new Cursor()) as Json;
  try {
    const values = stored.map((need) => plain(need.stored!.$code));
    return await serializer.load!({ values, shared: plain(section.shared) }, { modules, base });
  } catch (cause) {
    const message = `The ${serializer.name} serializer failed: ${messageOf(cause)}`;
    throw new GraphSerializationError([{ code: "serializer", path: ["code"], message }], { cause });
  }
}

function wrongKind({ wanted, name }: Need, value: unknown): Reason | undefined {
  if (wanted === "state") {
    return fieldDeclarations(value)
      ? undefined
      : [`${name} is not state fields`, 'Export an object such as { question: "string" }'];
  }
  if (wanted === "node_type") {
    return isNodeCode(value)
      ? undefined
      : [`${name} cannot run`, "Export a node type, a function or a class with run()"];
  }
  const fits = wanted === "node"
    ? value instanceof GraphNode || typeof value === "function"
    : CODE_FORMS.fitsLeaf({ kind: wanted } as LeafShape, value);
  return fits ? undefined : [`${name || "What the serializer loaded"} is not a ${wanted}`, "Refer to one that is"];
}

/** The issue, if the options do not give the tool, type, module or serializer that a document needs. */
export function unmet({ kind, name, path }: Need, options: CodecOptions): Issue | undefined {
  const missing = (code: IssueCode, problem: string, option: string, known: Iterable<string>): Issue => {
    const fix = kind === "node_type" ? `Pass your own in ${option}` : `Pass it in ${option}`;
    return issueOf(code, path, [problem, fix, { ...spellingHint(name, known), ...byOption(option, name) }]);
  };
  switch (kind) {
    case "tool":
      if (options.tools.has(name)) return undefined;
      return missing("missing_tool", `The tool ${name} was not given`, "tools", options.tools.keys());
    case "node_type":
      return missing("unknown_type", `Unknown node type ${name}`, "nodeTypes", options.nodeTypes.keys());
    case "component":
      return missing("unknown_type", `Unknown component ${name}`, "components", options.components.keys());
    case "module":
      if (Object.hasOwn(options.modules, name)) return undefined;
      return missing("missing_reference", `The code needs the module ${name}`, "modules", Object.keys(options.modules));
    case "serializer": {
      if (options.serializer.name === name && options.serializer.load) return undefined;
      const factory = name === "bundled-source" ? "bundledSource()" : `the serializer named ${name}`;
      return issueOf("serializer", path, [
        `The file holds code saved by the ${name} serializer, and none of it was run`,
        `If you trust the file, pass serializer: ${factory}`,
        byOption("serializer", name),
      ]);
    }
  }
}
