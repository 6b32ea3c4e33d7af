/** The steps that call neither a model nor a tool. */
import { z } from "zod";
import { messageOf } from "../../../base/issues.ts";
import { defineNodeType, type NodeType } from "../../../graph/node.ts";
import { setting } from "../../../graph/setting.ts";
import { asText } from "../../../model/messages.ts";
import { askPerson } from "../../../nodes/approval/answer.ts";
import { orNull } from "../../../nodes/settings.ts";
import { CARL_ONLY } from "../settings.ts";
import { indexChain } from "./chain_index.ts";
import { parseCondition } from "./condition.ts";
import { compilePattern, findAll, searchEach } from "./pattern.ts";
import { compileTemplate, resultText, str } from "./python.ts";
import { DEFAULT_NAMESPACE } from "./reference.ts";
import type { StepContext, StepScope } from "./scope.ts";
import {
  CHAIN_STEP,
  compileProblem,
  labelChoices,
  referenceMap,
  referenceTo,
  runStep,
  type StepResult,
} from "./step.ts";
import { HUMAN_NAMESPACE } from "./uses.ts";
import type * as declared from "./settings.gen.ts";

/** A chain's step that reads or changes its memory. */
export const chainMemoryNode: NodeType<declared.ChainMemorySettings, "operation" | "memoryKey"> = defineNodeType({
  type: "chain.memory",
  summary: "Reads or changes the chain's memory",
  extends: CHAIN_STEP,
  settings: {
    operation: z.enum(["read", "write", "append", "delete", "list"]).describe("What to do"),
    memoryKey: z.string().describe("The key in the namespace"),
    valueSource: orNull(z.string(), "A reference to the value to write or append, or plain text"),
    defaultValue: z.unknown().default(null).describe("What to read for a missing key, or write with no value_source"),
    namespace: z.string().default(DEFAULT_NAMESPACE).describe("The part of the memory"),
  },
  waitsForEarlier: (node, graph) =>
    node.settings.operation !== "write" || indexChain(graph).readsBeyondDependencies(node),
  run: (context) => runStep(context, useMemory),
});

function useMemory({ settings }: StepContext<declared.ChainMemorySettings>, scope: StepScope): StepResult {
  const { operation, namespace, memoryKey: key, valueSource, defaultValue } = settings;
  scope.checkMemoryInput();
  const [tag, place] = [`MEMORY: ${operation}`, `${namespace}.${key}`];
  if (operation === "read") {
    const data = scope.history.has(namespace, key) ? scope.history.read(namespace, key) : defaultValue;
    return { tag, result: resultText(data), data };
  }
  if (operation === "list") {
    const data = scope.history.keys(namespace);
    return { tag, result: data.join(", ") || "(empty)", data };
  }
  if (operation === "delete") {
    const existed = scope.history.has(namespace, key);
    const result = existed ? `Deleted ${place}` : "Key not found";
    return { tag, result, data: { key, namespace, existed }, memory: { operation, namespace, key } };
  }
  const value = valueSource ? scope.read(valueSource) ?? (valueSource[0] === "$" ? null : valueSource) : defaultValue;
  const memory = { operation, namespace, key, value };
  if (operation === "write") return { tag, result: `Written to ${place}`, data: { key, namespace, value }, memory };
  if (!scope.history.canAppend(namespace, key)) throw new TypeError(`${place} is no list, so nothing can be appended`);
  return { tag, result: `Appended to ${place}`, data: { key, namespace, appended: value }, memory };
}

/** A chain's step that reshapes a value with a pattern or a template. */
export const chainTransformNode: NodeType<declared.ChainTransformSettings, "transformType"> = defineNodeType({
  type: "chain.transform",
  summary: "Reshapes a value with a pattern or a template",
  extends: CHAIN_STEP,
  settings: {
    transformType: z.enum(["extract", "format", "aggregate", "filter", "map"]).describe("What to do"),
    inputKey: referenceTo("the value"),
    outputFormat: orNull(z.string(), "For format: a template with {input}"),
    expression: orNull(z.string(), "For extract and filter: a regular expression, in Python's syntax"),
    mapTemplate: orNull(z.string(), "For map: a template with {item}"),
  },
  check({ transformType: type, expression, outputFormat, mapTemplate }) {
    if (type === "format") return compileProblem("outputFormat", outputFormat, (it) => compileTemplate(it, "input"));
    if (type === "map") return compileProblem("mapTemplate", mapTemplate, (it) => compileTemplate(it, "item"));
    return type === "aggregate" ? undefined : compileProblem("expression", expression, compilePattern);
  },
  run: (context) =>
    runStep(context, async ({ settings }, scope) => {
      const data = await transformed(settings, scope.read(settings.inputKey) ?? "");
      return { result: resultText(data), data, tag: `TRANSFORM: ${settings.transformType}` };
    }),
});

function transformed(settings: declared.ChainTransformSettings, input: unknown): unknown {
  const { expression, outputFormat, mapTemplate } = settings;
  switch (settings.transformType) {
    case "extract":
      return expression ? findAll(compilePattern(expression), str(input)) : input;
    case "format":
      return compileTemplate(outputFormat || "{input}", "input")(input);
    case "aggregate":
      return Array.isArray(input) ? input.map(str).join("\n") : str(input);
    case "map":
      return Array.isArray(input) && mapTemplate ? input.map(compileTemplate(mapTemplate, "item")) : input;
    case "filter": {
      const items = typeof input === "string" ? input.split("\n") : input;
      if (!expression || !Array.isArray(items)) return input;
      return searchEach(compilePattern(expression), items.map(str)).then((found) => items.filter((_, at) => found[at]));
    }
  }
}

/** A chain's step that picks one branch. The steps of its other branches are skipped. */
export const chainConditionalNode: NodeType<declared.ChainConditionalSettings, "branches"> = defineNodeType({
  type: "chain.conditional",
  summary: "Picks the first branch whose condition holds, and skips the others",
  extends: CHAIN_STEP,
  settings: {
    branches: z.array(z.object({
      condition: z.string().describe("A short form such as contains:yes, or an expression over value"),
      nextStep: setting.target().describe("The branch's first step"),
    })).describe("The branches, in the order in which they are tried"),
    defaultStep: orNull(setting.target(), "The branch to take when no condition holds"),
    conditionContextKey: referenceTo("the value that conditions test"),
  },
  check({ branches }) {
    const problems = [branches].flat().flatMap(({ condition }, index) => {
      const broken = compileProblem("branches", condition, parseCondition);
      return broken ? [`In branch ${index + 1}: ${broken[1]}`] : [];
    });
    return problems.length > 0 ? ["branches", problems.join(". ")] : undefined;
  },
  family: "decision",
  // It also has an edge to each of its branches, and to the steps that follow in any case.
  routing: (node, { choices }) => ({ choices: labelChoices(node, choices), keepsEdges: true }),
  run: (context) => runStep(context, choose),
});

async function choose(
  { settings }: StepContext<declared.ChainConditionalSettings>,
  scope: StepScope,
): Promise<StepResult> {
  const subject = { value: scope.read(settings.conditionContextKey) ?? "", read: scope.read };
  const taking = (matched: string, target: string | null): StepResult => {
    const next = scope.chain.steps.get(target!)?.number ?? null;
    const result = `Condition matched: ${matched}, next step: ${str(next)}`;
    return { result, data: { next_step: next, matched_condition: matched }, tag: "CONDITIONAL" };
  };
  for (const { condition, nextStep } of settings.branches) {
    try {
      if (await parseCondition(condition).holds(subject)) return taking(condition, nextStep);
    } catch (error) {
      throw new Error(`The condition ${condition} could not be tested: ${messageOf(error)}`);
    }
  }
  return taking("(default)", settings.defaultStep);
}

/** A chain's step that asks a person, and pauses the run if nobody is there to answer. */
export const chainHumanInputNode: NodeType<declared.ChainHumanInputSettings> = defineNodeType({
  type: "chain.human_input",
  summary: "Asks a person, and gives the answer as its result",
  extends: CHAIN_STEP,
  settings: {
    prompt: z.string().default("Please provide input:").describe("The question"),
    promptInputMapping: referenceMap("Named references whose values are shown below the question"),
    timeout: orNull(z.number().positive(), "The seconds to wait for the handler, after which the step fails"),
    minLength: z.int().min(0).default(0).describe("The fewest characters in the answer"),
    maxLength: orNull(z.int().min(1), "The most characters in the answer"),
    sensitive: z.boolean().default(false).describe(CARL_ONLY),
    outputMemoryKey: orNull(z.string(), "Where to keep the answer, in the namespace human_input"),
  },
  check: ({ minLength, maxLength }) =>
    minLength > (maxLength ?? Infinity) ? ["minLength", "No answer could fit", "Keep it within max_length"] : undefined,
  family: "person",
  run: (context) => runStep(context, askForInput),
});

async function askForInput(
  context: StepContext<declared.ChainHumanInputSettings>,
  scope: StepScope,
): Promise<StepResult> {
  const { name, settings } = context;
  const { promptInputMapping: shown, timeout, outputMemoryKey: key } = settings;
  const prompt = Object.keys(shown).length === 0
    ? settings.prompt
    : `${settings.prompt}\n\nContext (JSON):\n${resultText(scope.readAll(shown))}`;
  const value = await askPerson(context, { prompt, timeout }, {
    failOnTimeout: true,
    askAgain(answer) {
      const problem = lengthProblem(answer, settings);
      return problem ? { prompt: `${prompt}\n\nThat answer was not used. ${problem}`, timeout } : undefined;
    },
  });
  const problem = lengthProblem(value, settings);
  if (problem) throw new Error(`The answer cannot be used. ${problem}`);
  const result = asText(value);
  const entry = `Step ${scope.chain.at(name).number}. ${settings.description || name}\n` +
    `Human input (answered): ${result}\n`;
  const work = { result, entry, ...typeof value !== "string" && { data: value } };
  return key ? { ...work, memory: { operation: "write", namespace: HUMAN_NAMESPACE, key, value } } : work;
}

function lengthProblem(
  answer: unknown,
  { minLength, maxLength }: declared.ChainHumanInputSettings,
): string | undefined {
  const { length } = [...asText(answer)];
  if (length < minLength) return `Its length is ${length}, and min_length is ${minLength}`;
  return length > (maxLength ?? Infinity) ? `Its length is ${length}, and max_length is ${maxLength}` : undefined;
}
