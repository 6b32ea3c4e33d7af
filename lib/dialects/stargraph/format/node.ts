/** Lowers one node. Its config is passed on for the native reader to check, changed only where the formats differ. */
import { hintFor, type Reason, spellingHint } from "../../../base/issues.ts";
import { isEmpty, isMapping, type Mapping } from "../../../base/mapping.ts";
import { END } from "../../../base/types.ts";
import { parseBoolean, parseNumber } from "../../../base/words.ts";
import { textOf } from "../../../codec/bare.ts";
import { referredAs } from "../../../codec/declarations.ts";
import type { NodeDocument } from "../../../codec/document.ts";
import type { Reader } from "../../../codec/reader.ts";
import { splitReference } from "../../../codec/references.ts";
import { BASE_FIELDS, type NodeTypeInfo } from "../../../graph/node.ts";
import type { Included, LoweringContext } from "../../dialect.ts";
import { MODEL_STEP } from "../nodes/base.ts";
import { verdictMeansYes } from "../nodes/interrupt.ts";
import { doesNothing, stdPassNode, stdTemplateNode } from "../nodes/steps.ts";
import { type DraftNode, hostIgnored, type Rule } from "./draft.ts";
import { type FieldWrite, type Kind, KINDS, NO_USAGE, type Usage } from "./kinds.ts";

export interface LoweredNode {
  readonly draft: DraftNode;
  /** The native node. */
  readonly settings: NodeDocument;
  /** Absent for a type that is not known yet. */
  readonly type: NodeTypeInfo | undefined;
  readonly usage: Usage;
  /** Where an interrupt goes when time runs out. */
  readonly afterTimeout?: string | undefined;
  /** A subgraph's file. */
  readonly included?: Included;
  /** A subgraph's fields that come back under their own names, if the outer graph has them. */
  readonly returned?: readonly FieldWrite[];
}

/** What each part of lowering is given. */
export interface Lowering {
  /** Collects the issues. */
  readonly reader: Reader;
  readonly context: LoweringContext;
  /** The index of each node, by its name. */
  readonly indexes: ReadonlyMap<string, number>;
  /** For the node at each index, the rules that apply after it, in the order in which they are tried. */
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
/** The native keys that authors spell differently. */
const AUTHORS_KEYS: ReadonlyMap<string, string> = new Map([["model_override", "model"], ["subgraph", "spec"]]);
const OPEN: Usage = { ...NO_USAGE, open: true };
const ISO_DURATION = /^P(?=.)(?:(\d+)W)?(?:(\d+)D)?(?:T(?=.)(?:(\d+)H)?(?:(\d+)M)?(?:(\d+(?:\.\d+)?)S)?)?$/i;
const SECONDS_PER_UNIT = [604_800, 86_400, 3600, 60, 1];
const TIMEOUT_FORMS = "Write seconds as a number, or a duration such as PT5M";

/** A node that cannot be lowered. It keeps its name and may write any field, so that no other issue follows. */
export function brokenNode(draft: DraftNode): LoweredNode {
  return { draft, settings: { type: stdPassNode.type }, type: stdPassNode, usage: OPEN };
}

export function lowerNode(draft: DraftNode, lowering: Lowering): LoweredNode {
  const { kind, configPath, path } = draft;
  const { reader, context } = lowering;
  if (kind === undefined) return brokenNode(draft);
  if (draft.spec !== undefined && kind !== "subgraph") {
    reader.fail("unknown_key", ["Only a subgraph has a spec", "Remove it, or set kind: subgraph"], ...path, "spec");
  }
  const own = KINDS.get(kind);
  const registered = context.nodeTypes.get(kind);
  if (own && registered && !context.builtIn?.has(registered)) {
    reader.warn([`This is the format's own ${kind}`, "For your type, write kind: MODULE:Export"], ...path, "kind");
  }
  const type = own?.type ?? registered;
  const config = { ...draft.config };
  for (const key of ["tool", "tools"]) if (key in config) config[key] = withoutVersions(config[key], context);
  if (!own && (type ? referredAs(type) === "code" : splitReference(kind))) {
    // The code takes any keys, even those that mean something to a native node.
    return { draft, settings: { type: kind, config, max_iterations: null }, type, usage: OPEN };
  }
  for (const key in config) {
    if (!Object.hasOwn(REFUSED, key)) continue;
    reader.fail("unknown_key", [`Remove ${key}`, REFUSED[key]], ...configPath, key);
    delete config[key];
  }
  const settings: NodeDocument = { type: type?.type ?? kind, ...config };
  if (!own) return lowerNativeType(draft, settings, type, reader);

  if (own.type.parent === MODEL_STEP) lowerModelKeys(draft, settings, reader);
  if (doesNothing(type)) ignoreConfig(draft, settings, reader);
  if (kind === "dspy" && takeStub(draft, settings, reader)) {
    const stub = { type: stdTemplateNode.type, template: "stub-answer", out: "answer" };
    return { draft, settings: stub, type: stdTemplateNode, usage: KINDS.get("template")!.usage(stub) };
  }
  const afterTimeout = kind === "interrupt" ? lowerInterrupt(draft, settings, lowering) : undefined;
  return { draft, settings, type, usage: own.usage(settings), afterTimeout };
}

/** The message for a key that one of the format's own kinds lacks, with the keys as an author writes them. */
export function unknownSetting(key: string, { type }: Kind): Reason {
  if (/^(next|then|goto|routes?|on_(pass|fail))$/.test(key)) return [`Remove ${key}`, USE_ROUTES];
  const keys = type.fields.list.map(({ fileKey }) => AUTHORS_KEYS.get(fileKey) ?? fileKey)
    .filter((name) => name === "description" || !BASE_FIELDS.byFileKey.has(name));
  return [`Unknown setting ${key}`, hintFor(key, type.parent === MODEL_STEP ? [...keys, "instructions"] : keys)];
}

/** Sets a native type, built in or the user's, to follow its edges and to run as often as they lead to it. */
function lowerNativeType(
  draft: DraftNode,
  settings: NodeDocument,
  type: LoweredNode["type"],
  reader: Reader,
): LoweredNode {
  const typo = type ? {} : spellingHint(draft.kind!, KINDS.keys());
  if (typo.hint) reader.warn([`${draft.kind} is not a built-in kind`, typo], ...draft.path, "kind");
  settings.max_iterations ??= null;
  for (const { key, fileKey, shape, declaredDefault } of type?.fields.list ?? []) {
    // Targets that default to the end now fall through, except a timeout's: no answer must not count as a yes.
    if (shape.nullable && declaredDefault === END && key !== (type!.gate?.timeout ?? "onTimeout")) {
      settings[fileKey] ??= null;
    }
  }
  const field = textOf(settings.output_key);
  return { draft, settings, type, usage: field === undefined ? OPEN : { ...OPEN, writes: [[field, "any"]] } };
}

/** `name` and `name@1` are the same tool. Returns the spelling that the caller's tools have, or else `name`. */
function withoutVersions(ids: unknown, context: LoweringContext): unknown {
  if (Array.isArray(ids)) return ids.map((id) => withoutVersions(id, context));
  if (typeof ids !== "string" || context.tools?.has(ids)) return ids;
  const name = ids.endsWith("@1") ? ids.slice(0, -2) : ids;
  return !context.tools?.has(name) && context.tools?.has(`${name}@1`) ? `${name}@1` : name;
}

/** Removes a key, and returns its value. */
function take(settings: Mapping, key: string): unknown {
  const value = settings[key];
  if (key in settings) delete settings[key];
  return value;
}

function lowerModelKeys({ configPath }: DraftNode, settings: Mapping, reader: Reader): void {
  if ("model" in settings) settings.model_override = take(settings, "model");
  for (const key of ["api_base", "api_key_env"]) {
    if (!isEmpty(take(settings, key))) reader.warn(hostIgnored(key), ...configPath, key);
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
  return parseBoolean(textOf(stub) ?? "") ?? reader.expected("true or false", stub, ...configPath, "stub") ?? false;
}

/** Rewrites an interrupt's settings, and returns the node that a timeout leads to, if any. */
function lowerInterrupt({ name, configPath }: DraftNode, settings: Mapping, lowering: Lowering): string | undefined {
  const { reader, indexes } = lowering;
  if (!isEmpty(take(settings, "requested_capability"))) {
    const message = "requested_capability has no effect: whoever can resume the run may answer";
    reader.warn(message, ...configPath, "requested_capability");
  }
  const index = indexes.get(name)!;
  const rules = lowering.rules[index]!;
  settings.verdicts ??= [...new Set(rules.flatMap(({ when }) => when?.verdict ?? []))];
  const { interrupt_payload: payload, timeout } = settings;
  if (isMapping(payload) && !isEmpty(payload.open_questions)) settings.expects ??= "text";
  // A plain yes falls through to the next node. If that is one of the choices, a yes would pick it by accident.
  const isNextAChoice = rules.some(({ when, target }) =>
    indexes.get(target!) === index + 1 && when?.verdict !== undefined && verdictMeansYes(when.verdict) === undefined
  );
  if (isNextAChoice && rules.every(({ when }) => when)) settings.expects ??= "choice";
  if (typeof timeout === "string" && parseNumber(timeout) === undefined) {
    const parts = ISO_DURATION.exec(timeout)?.slice(1);
    settings.timeout = parts?.reduce((sum, part = "0", unit) => sum + Number(part) * SECONDS_PER_UNIT[unit]!, 0) ??
      reader.fail("invalid_value", TIMEOUT_FORMS, ...configPath, "timeout");
  }
  const action = take(settings, "on_timeout") ?? "halt";
  if (textOf(action)?.toLowerCase() === "halt") return undefined;
  const target = /^goto:\s*(.*)$/i.exec(textOf(action) ?? "")?.[1];
  if (target === undefined || !indexes.has(target)) {
    const problem = target === undefined ? "Unknown action" : `No node is named ${target}`;
    return reader.fail("invalid_value", [problem, `Write halt, or "goto:NODE"`], ...configPath, "on_timeout");
  }
  settings.on_timeout = "continue";
  return target;
}
