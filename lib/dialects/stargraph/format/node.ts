/** Lowers one node. Its config is passed on for the native reader to check, changed only where the formats differ. */
import { hintFor, type Reason, spellingHint } from "../../../base/issues.ts";
import { isMapping, type Mapping, mappingOf, setKey } from "../../../base/mapping.ts";
import { END } from "../../../base/types.ts";
import { booleanIn } from "../../../base/verdict.ts";
import { textOf } from "../../../codec/bare.ts";
import { formOf } from "../../../codec/declarations.ts";
import type { NodeDocument } from "../../../codec/document.ts";
import type { Reader } from "../../../codec/reader.ts";
import { splitReference } from "../../../codec/references.ts";
import { BASE_FIELDS, type NodeTypeInfo } from "../../../graph/node.ts";
import type { LoweringContext } from "../../dialect.ts";
import { MODEL_STEP } from "../nodes/base.ts";
import { approvalIn } from "../nodes/interrupt.ts";
import { doesNothing, stdPassNode, stdTemplateNode } from "../nodes/steps.ts";
import { hostIgnored, isBlank } from "./common.ts";
import type { Draft, DraftNode, Rule } from "./draft.ts";
import { type Kind, KINDS, NO_USAGE, type Usage } from "./kinds.ts";

export interface LoweredNode {
  readonly draft: DraftNode;
  /** The native node. */
  readonly settings: NodeDocument;
  /** Absent for a type that is not known yet. */
  readonly type: NodeTypeInfo | undefined;
  readonly usage: Usage;
  /** Where an interrupt goes when time runs out. */
  readonly afterTimeout?: string | undefined;
}

export interface Surroundings {
  readonly context: LoweringContext;
  readonly reader: Reader;
  readonly places: Draft["places"];
  /** For the node at each place, the rules that apply after it, in the order in which they are tried. */
  readonly rules: readonly (readonly Rule[])[];
}

const USE_ROUTES = "Say where the node leads under routes";
/** Native keys that would contradict the format's own. */
export const REFUSED: Readonly<Record<string, string>> = {
  type: "Say what the node does with kind",
  name: "A node's name is its key",
  transitions: USE_ROUTES,
  default_next: USE_ROUTES,
  is_entry: "A run starts at the first node",
};
const NATIVE_KEYS: ReadonlyMap<string, string> = new Map([["model_override", "model"], ["subgraph", "spec"]]);
const OPEN: Usage = { ...NO_USAGE, open: true };
const ISO_DURATION = /^P(?=.)(?:(\d+)W)?(?:(\d+)D)?(?:T(?=.)(?:(\d+)H)?(?:(\d+)M)?(?:(\d+(?:\.\d+)?)S)?)?$/i;
const SECONDS = [604_800, 86_400, 3600, 60, 1];

/** A node that cannot be lowered. It keeps its name and claims any field, so that its mistake causes no others. */
export function standIn(draft: DraftNode): LoweredNode {
  return { draft, settings: { type: stdPassNode.type }, type: stdPassNode, usage: OPEN };
}

export function lowerNode(draft: DraftNode, around: Surroundings): LoweredNode {
  const { kind, config, configPath, path } = draft;
  const { reader, context: catalog } = around;
  if (kind === undefined) return standIn(draft);
  if (draft.spec !== undefined && kind !== "subgraph") {
    reader.fail("unknown_key", ["Only a subgraph has a spec", "Remove it, or set kind: subgraph"], ...path, "spec");
  }
  const own = KINDS.get(kind);
  const registered = catalog.nodeTypes.get(kind);
  if (own && registered && !catalog.builtIn?.has(registered)) {
    reader.warn([`This is the format's own ${kind}`, "For your type, write kind: MODULE:Export"], ...path, "kind");
  }
  const type = own?.type ?? registered;
  const settings: NodeDocument = { type: type?.type ?? kind };
  let refused: string[] | undefined;
  for (const key in config) {
    if (Object.hasOwn(REFUSED, key)) (refused ??= []).push(key);
    else setKey(settings, key, config[key]);
  }
  if (config.tool !== undefined) settings.tool = withoutVersions(config.tool, around.context);
  if (config.tools !== undefined) settings.tools = withoutVersions(config.tools, around.context);
  if (!own && (type ? formOf(type) === "code" : splitReference(kind))) {
    // The code takes any keys, even those that mean something to a native node.
    const given = mappingOf(Object.keys(config), (key) => (refused?.includes(key) ? config : settings)[key]);
    return { draft, settings: { type: kind, config: given, max_iterations: null }, type, usage: OPEN };
  }
  refused?.forEach((key) => reader.fail("unknown_key", [`Remove ${key}`, REFUSED[key]], ...configPath, key));
  if (!own) return otherType(draft, settings, around);

  let afterTimeout: string | undefined;
  if (own.type.parent === MODEL_STEP) chooseModel(draft, settings, reader);
  if (doesNothing(type)) ignoreConfig(draft, settings, reader);
  else if (kind === "interrupt") afterTimeout = lowerInterrupt(draft, settings, around);
  else if (kind === "dspy" && takeStub(draft, settings, reader)) {
    const stub = { type: stdTemplateNode.type, template: "stub-answer", out: "answer" };
    return { draft, settings: stub, type: stdTemplateNode, usage: KINDS.get("template")!.usage(stub) };
  }
  return { draft, settings, type, usage: own.usage(settings), afterTimeout };
}

/** The message for a key that one of the format's own kinds lacks, with the keys as an author writes them. */
export function unknownSetting(key: string, { type }: Kind): Reason {
  if (/^(next|then|goto|routes?|on_(pass|fail))$/.test(key)) return [`Remove ${key}`, USE_ROUTES];
  const keys = type.fields.list.map(({ fileKey }) => NATIVE_KEYS.get(fileKey) ?? fileKey)
    .filter((name) => name === "description" || !BASE_FIELDS.byFileKey.has(name));
  return [`Unknown setting ${key}`, hintFor(key, type.parent === MODEL_STEP ? [...keys, "instructions"] : keys)];
}

/** A native type, built in or the user's, set to go on along its edges as often as they lead to it. */
function otherType(draft: DraftNode, settings: NodeDocument, { context: catalog, reader }: Surroundings): LoweredNode {
  const type = catalog.nodeTypes.get(draft.kind!);
  const typo = type ? {} : spellingHint(draft.kind!, KINDS.keys());
  if (typo.hint) reader.warn([`${draft.kind} is not a built-in kind`, typo], ...draft.path, "kind");
  settings.max_iterations ??= null;
  for (const { key, fileKey, shape, declaredDefault } of type?.fields.list ?? []) {
    // Silence is not consent, so a timeout still ends the run.
    if (shape.nullable && declaredDefault === END && key !== (type!.gate?.timeout ?? "onTimeout")) {
      settings[fileKey] ??= null;
    }
  }
  const field = textOf(settings.output_key);
  return { draft, settings, type, usage: field === undefined ? OPEN : { ...OPEN, writes: [[field, "any"]] } };
}

/** Version 1 is the tool of that name, unless the caller gave a tool under the full id. */
function withoutVersions(ids: unknown, context: LoweringContext): unknown {
  if (Array.isArray(ids)) return ids.map((id) => withoutVersions(id, context));
  if (typeof ids !== "string" || context.tools?.has(ids)) return ids;
  const name = ids.endsWith("@1") ? ids.slice(0, -2) : ids;
  return !context.tools?.has(name) && context.tools?.has(`${name}@1`) ? `${name}@1` : name;
}

function take(settings: Mapping, key: string): unknown {
  const value = settings[key];
  if (key in settings) delete settings[key];
  return value;
}

function chooseModel({ configPath }: DraftNode, settings: Mapping, reader: Reader): void {
  if ("model" in settings) settings.model_override = take(settings, "model");
  if (settings.api_base === undefined && settings.api_key_env === undefined) return;
  for (const key of ["api_base", "api_key_env"]) {
    if (!isBlank(take(settings, key))) reader.warn(hostIgnored(key), ...configPath, key);
  }
}

function ignoreConfig({ kind, config, configPath }: DraftNode, settings: Mapping, reader: Reader): void {
  for (const key in config) {
    if (key === "description" || key === "metadata" || Object.hasOwn(REFUSED, key)) continue;
    take(settings, key);
    reader.warn([`${key} has no effect on a node of kind ${kind}`, "Remove it"], ...configPath, key);
  }
}

function takeStub({ configPath }: DraftNode, settings: Mapping, reader: Reader): boolean {
  const stub = take(settings, "stub") ?? false;
  return booleanIn(textOf(stub) ?? "") ?? reader.expected("true or false", stub, [...configPath, "stub"]) ?? false;
}

/** Gives the node that a timeout leads to, if any. */
function lowerInterrupt({ name, configPath }: DraftNode, settings: Mapping, around: Surroundings): string | undefined {
  const { reader, places } = around;
  if (!isBlank(take(settings, "requested_capability"))) {
    const message = "requested_capability has no effect: whoever can resume the run may answer";
    reader.warn(message, ...configPath, "requested_capability");
  }
  const place = places.get(name)!;
  const rules = around.rules[place]!;
  settings.verdicts ??= [...new Set(rules.flatMap(({ when }) => when?.verdict ?? []))];
  const { interrupt_payload: payload, timeout } = settings;
  if (isMapping(payload) && !isBlank(payload.open_questions)) settings.expects ??= "text";
  // A plain yes goes on to the next node. Where that starts one of the choices, it would pick it by chance.
  const isNextAChoice = rules.some(({ when, target }) =>
    places.get(target!) === place + 1 && when?.verdict !== undefined && approvalIn(when.verdict) === undefined
  );
  if (isNextAChoice && rules.every(({ when }) => when)) settings.expects ??= "choice";
  if (typeof timeout === "string") {
    const parts = ISO_DURATION.exec(timeout)?.slice(1);
    settings.timeout = parts?.reduce((sum, part = "0", index) => sum + Number(part) * SECONDS[index]!, 0) ??
      reader.fail(
        "invalid_value",
        "Write seconds as a bare number, or a duration such as PT5M",
        ...configPath,
        "timeout",
      );
  }
  const action = take(settings, "on_timeout") ?? "halt";
  if (action === "halt") return undefined;
  const target = /^goto:\s*(.*)$/.exec(textOf(action) ?? "")?.[1];
  if (target === undefined || !places.has(target)) {
    const problem = target === undefined ? "Unknown action" : `No node is named ${target}`;
    return reader.fail("invalid_value", [problem, `Write halt, or "goto:NODE"`], ...configPath, "on_timeout");
  }
  settings.on_timeout = "continue";
  return target;
}
