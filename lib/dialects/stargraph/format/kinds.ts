/** The format's own kinds: the native type behind each, and the state fields that a node of it reads and writes. */
import type { Path } from "../../../base/issues.ts";
import { isMapping, type Mapping } from "../../../base/mapping.ts";
import { textOf } from "../../../codec/bare.ts";
import type { NodeTypeInfo } from "../../../graph/node.ts";
import type { FieldType } from "../../../graph/state.ts";
import type { Output } from "../nodes/predict.ts";
import { signatureFields } from "../nodes/presets.ts";
import { outputOf, parseSignature } from "../nodes/signature.ts";
import { parseTemplate } from "../nodes/template_text.ts";
import * as types from "../mod.ts";

/** A field that is read, and the path of the setting that names it. */
export type FieldRead = readonly [field: string, setting: Path];

/** A `verdict` is text that may spell a number or a boolean. A `nullable` field is `null` where there is no value. */
export type Written = FieldType | "verdict" | "nullable";
export type FieldWrite = readonly [field: string, type: Written];

export interface Usage {
  readonly reads: readonly FieldRead[];
  readonly writes: readonly FieldWrite[];
  /** Whether the node may also write fields that cannot be known before it runs. */
  readonly open?: boolean;
}

export interface Kind {
  readonly type: NodeTypeInfo;
  /** Takes unchecked settings, and passes over wrong ones: the native reader reports those. */
  usage(settings: Mapping): Usage;
}

export const NO_USAGE: Usage = { reads: [], writes: [] };

/** The text of a setting, or its default. */
function settingText(type: NodeTypeInfo, settings: Mapping, key: string): string | undefined {
  return textOf(settings[key] === undefined ? type.fields.byFileKey.get(key)!.plainDefault : settings[key]);
}

/** The write to the field that the `out` setting names. */
function outWrite(type: NodeTypeInfo, settings: Mapping, written: Written): FieldWrite[] {
  const field = settingText(type, settings, "out");
  return field === undefined ? [] : [[field, written]];
}

/** The entries of a list or mapping whose values are scalars. */
export function entriesOf(value: unknown): [key: string, text: string][] {
  const entries = typeof value === "object" && (isMapping(value) || Array.isArray(value)) ? Object.entries(value) : [];
  return entries.flatMap(([key, item]): [string, string][] => textOf(item) === undefined ? [] : [[key, String(item)]]);
}

export function fieldsNamedIn(settings: Mapping, setting: string): FieldRead[] {
  return entriesOf(settings[setting]).map(([key, field]) => [field, [setting, key]]);
}

/** A kind that shows the model one field. */
function preset(
  type: NodeTypeInfo,
  written: Readonly<Record<string, Written>> | ((settings: Mapping) => FieldWrite[]),
  key = "input",
): Kind {
  const writes = Object.entries(written);
  return {
    type,
    usage(settings) {
      const field = settingText(type, settings, key);
      const reads: FieldRead[] = field === undefined ? [] : [[field, [key]]];
      return { reads, writes: typeof written === "function" ? written(settings) : writes };
    },
  };
}

function templateUsage(settings: Mapping): Usage {
  const { parts } = parseTemplate(textOf(settings.template) ?? "");
  const reads = parts.flatMap((part): FieldRead[] => typeof part === "string" ? [] : [[part.field, ["template"]]]);
  return { reads, writes: outWrite(types.stdTemplateNode, settings, "string") };
}

/** The state field behind each input and output of a `dspy` node, if its signature can be read. */
export function signatureOf(
  { signature, signature_map: map, module }: Mapping,
): { inputs: string[]; outputs: Map<string, Output> } | undefined {
  const parsed = parseSignature(textOf(signature) ?? "");
  if (parsed.problem !== undefined) return undefined;
  const fieldOf = signatureFields(entriesOf(map));
  const outputs = [
    ...parsed.value.outputs,
    .../^cot$/i.test(textOf(module) ?? "") ? [["reasoning", outputOf("str")!] as const] : [],
  ];
  return {
    inputs: parsed.value.inputs.map(fieldOf),
    outputs: new Map(outputs.map(([name, output]) => [fieldOf(name), output])),
  };
}

function signatureUsage(settings: Mapping): Usage {
  const signature = signatureOf(settings);
  if (!signature) return { ...NO_USAGE, open: true };
  return {
    reads: signature.inputs.map((field) => [field, ["signature"]]),
    writes: [...signature.outputs].map(([field, { type, labels }]) => [field, labels ? "verdict" : type]),
  };
}

function interruptUsage(settings: Mapping): Usage {
  const { interrupt_payload: payload } = settings;
  const isForm = isMapping(payload) && "open_questions" in payload;
  return {
    reads: fieldsNamedIn(settings, "show"),
    writes: [["verdict", "verdict"], ...outWrite(types.stdInterruptNode, settings, isForm ? "any" : "verdict")],
  };
}

function toolUsage(settings: Mapping): Usage {
  return { reads: fieldsNamedIn(settings, "inputs"), writes: outWrite(types.stdToolNode, settings, "any") };
}

const PASS: Kind = { type: types.stdPassNode, usage: () => NO_USAGE };

export const KINDS: ReadonlyMap<string, Kind> = new Map(Object.entries({
  template: { type: types.stdTemplateNode, usage: templateUsage },
  reason: preset(types.stdReasonNode, { answer: "string", rationale: "string" }),
  summarize: preset(types.stdSummarizeNode, { summary: "string" }),
  classify: preset(types.stdClassifyNode, { verdict: "verdict", confidence: "number" }),
  judge: preset(types.stdJudgeNode, { verdict: "string", score: "number", rationale: "string" }),
  extract: preset(types.stdExtractNode, ({ fields }) => entriesOf(fields).map(([field]) => [field, "nullable"])),
  plan: preset(types.stdPlanNode, { tasks: "list" }),
  react: preset(types.stdReactNode, { answer: "string", tool_trace: "list" }),
  code: preset(types.stdCodeNode, { code: "string", run_result: "map", verdict: "string" }),
  rag: preset(types.stdRagNode, { answer: "string", citations: "list", passages: "string" }, "query"),
  dspy: { type: types.stdSignatureNode, usage: signatureUsage },
  tool: { type: types.stdToolNode, usage: toolUsage },
  interrupt: { type: types.stdInterruptNode, usage: interruptUsage },
  // What it reads and writes depends on its file.
  subgraph: { type: types.stdSubgraphNode, usage: () => NO_USAGE },
  echo: PASS,
  passthrough: PASS,
  halt: PASS,
}));
