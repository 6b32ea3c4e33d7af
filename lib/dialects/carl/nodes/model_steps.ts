/** The steps that ask the model. */
import { z } from "zod";
import { withTimeout } from "../../../base/async.ts";
import { isDeepEqual } from "../../../base/mapping.ts";
import { defineNodeType, type NodeType } from "../../../graph/node.ts";
import { setting } from "../../../graph/setting.ts";
import type { Message } from "../../../graph/state.ts";
import {
  askModel,
  askStructured,
  askUntil,
  type ModelCaller,
  type Prompt,
  schemaParser,
  usableValue,
} from "../../../model/ask.ts";
import { asText } from "../../../model/messages.ts";
import { orNull } from "../../../nodes/settings.ts";
import { INERT, LINE_SEARCH, LLM_CONFIG, SEARCH_STRATEGY } from "../settings.ts";
import { outputOf } from "./history.ts";
import { resultText } from "./python.ts";
import type { StepContext, StepScope } from "./scope.ts";
import type { ChainLlmSettings, ChainStructuredOutputSettings, LlmConfig } from "./settings.gen.ts";
import { CHAIN_STEP, referenceMap, referenceTo, runStep, type StepResult } from "./step.ts";

const CALL_SETTINGS = {
  llmConfig: orNull(LLM_CONFIG, "Model settings for this step"),
  retryMax: orNull(z.int().min(0), "Attempts in all at each model call. Null leaves it to the run"),
  timeout: orNull(z.number().positive(), "The most seconds for the step"),
};

/** A chain's step that asks the model, with the input and the history so far. */
export const chainLlmNode: NodeType<ChainLlmSettings, "aim"> = defineNodeType({
  type: "chain.llm",
  summary: "Asks the model, with the chain's input and its history so far",
  extends: CHAIN_STEP,
  settings: {
    aim: z.string().min(1, "Say what the step is to achieve").describe("What the step is to achieve"),
    stageAction: z.string().default("").describe("What to do"),
    reasoningQuestions: z.string().default("").describe("Questions to think through"),
    stepContextQueries: z.array(z.union([
      z.string(),
      z.object({
        query: z.string().describe("The words to look for"),
        searchStrategy: orNull(SEARCH_STRATEGY, "How lines are found. Only CARL runs vector"),
        searchConfig: orNull(LINE_SEARCH, "Which lines match, in place of the chain's setting"),
      }),
    ])).default([]).describe("Each picks lines of the input to quote"),
    exampleReasoning: z.string().default("").describe("An example to follow"),
    ...CALL_SETTINGS,
  },
  waitsForEarlier: () => true,
  family: "model",
  run: (context) => runStep(context, askLlm),
});

/** A chain's step that has the model give JSON that fits a schema. */
export const chainStructuredOutputNode: NodeType<ChainStructuredOutputSettings, "outputSchema"> = defineNodeType({
  type: "chain.structured_output",
  summary: "Has the model turn a value into JSON that fits a schema",
  extends: CHAIN_STEP,
  settings: {
    inputSource: referenceTo("what the model is shown"),
    inputMapping: referenceMap("Named references to show in place of input_source"),
    outputSchema: setting.schema().describe("The shape of the result"),
    schemaName: z.string().default("StructuredOutput").describe("What the model is told that it is making"),
    instruction: z.string().default("").describe("What to do. Empty means the title"),
    strictJson: z.boolean().default(true).describe(INERT),
    validateOutput: z.boolean().default(true).describe("Whether the reply must fit the schema. It must always be JSON"),
    repairRetries: z.int().min(0).default(1).describe("How often to ask again after a reply that does not fit"),
    ...CALL_SETTINGS,
  },
  family: "model",
  run: (context) => runStep(context, askForJson),
});

type CallSettings = Partial<Pick<ChainLlmSettings, "llmConfig" | "retryMax" | "timeout">>;
type CallContext = Pick<StepContext<CallSettings>, "name" | "settings" | "graph" | "steps" | "callModel">;
type Call = Omit<Prompt, "messages">;

/** Each setting comes from the step, or else its group, or else the chain. One at its default counts as not set. */
function configOf({ name, settings, graph }: CallContext): LlmConfig {
  const { defaultLlmConfig, stepGroups = [] } = graph.settings.chain ?? {};
  const defaults = LLM_CONFIG.parse({});
  const group = stepGroups.find(({ steps }) => steps.includes(name));
  const set = [defaultLlmConfig, group?.llmConfig, settings.llmConfig].flatMap((layer) => Object.entries(layer ?? {}))
    .filter(([key, value]) => !isDeepEqual(value, defaults[key as keyof LlmConfig]));
  return { ...defaults, ...Object.fromEntries(set) };
}

/** Does work under a step's model settings: its model, attempts, time limit and token warning. */
export async function withModel<T extends object>(
  context: CallContext,
  work: (caller: ModelCaller, call: Call, config: LlmConfig) => Promise<T>,
): Promise<T & Pick<StepResult, "warning">> {
  const config = configOf(context);
  const { retryMax = null, timeout = null } = context.settings;
  const retries = retryMax === null ? undefined : Math.max(retryMax - 1, 0);
  let tokens = 0;
  const callModel: StepContext["callModel"] = async (request, options) => {
    const reply = await context.callModel({ ...request, messages: withImages(request.messages, context) }, {
      ...options,
      retries,
    });
    tokens += reply.usage.input + reply.usage.output;
    return reply;
  };
  const { model, temperature, maxTokens, tokenBudgetWarning } = config;
  const done = await withTimeout(
    timeout ?? config.timeout,
    (signal) => work({ callModel }, { model, temperature, maxTokens, signal }, config),
  );
  if (tokens < (tokenBudgetWarning ?? Infinity)) return done;
  return { ...done, warning: `The step used ${tokens} tokens, and token_budget_warning is ${tokenBudgetWarning}` };
}

/** A step's result names each image by its label. The model gets the image itself wherever a user's turn has that. */
function withImages(messages: readonly Message[], context: CallContext): readonly Message[] {
  return messages.map((message) => {
    const { role, content: text } = message;
    if (role !== "user" || typeof text !== "string" || !text.includes("[image/")) return message;
    const files = new Map(context.steps.flatMap((step) => outputOf(step)?.files ?? []).map((it) => [it.label, it]));
    const images = [...new Set(text.match(/\[image\/[^\]]+\]/g))].flatMap((label) => files.get(label) ?? [])
      .map(({ mediaType, data }) => ({ type: "file", mediaType, data }));
    return images.length === 0 ? message : { ...message, content: [{ type: "text", text }, ...images] };
  });
}

/** Joins the parts that have a body, each under its heading. */
function sections(...parts: (readonly [heading: string, body: string])[]): string {
  return parts.filter(([, body]) => body.trim() !== "").map(([heading, body]) => `${heading}${body.trimEnd()}`)
    .join("\n\n");
}

/** A message, unless it would be empty. */
function say(role: Message["role"], content: string): Message[] {
  return content === "" ? [] : [{ role, content }];
}

function askLlm(context: StepContext<ChainLlmSettings>, scope: StepScope): Promise<StepResult> {
  const { name, settings, inputs } = context;
  const input = asText(scope.input);
  const system = asText(inputs.system_prompt ?? "");
  const task = sections(
    [`Step ${scope.chain.at(name).number}. `, settings.description || name],
    ["Aim: ", settings.aim],
    ["Action: ", settings.stageAction],
    ["Questions: ", settings.reasoningQuestions],
    ["From the data:\n", quotedLines(context, input)],
    ["Example of reasoning: ", settings.exampleReasoning],
    ["", settings.instructions],
  );
  return withModel<StepResult>(context, async (caller, call, config) => {
    const chatting = config.useMessageHistory;
    const history = chatting ? "" : scope.history.entries.join("\n");
    const messages = chatting
      ? [
        ...say("system", sections(["", system], ["Data:\n", input])),
        ...scope.history.messages,
        ...say("user", task),
      ]
      : [
        ...say("system", system),
        ...say("user", sections(["Data:\n", input], ["Earlier steps:\n", history], ["Your task:\n", task])),
      ];
    const prompt = { ...call, messages };
    const { text } = await askModel(caller, prompt);
    const work = config.executionMode === "fast" ? { result: text } : await selfCritique(caller, prompt, text, config);
    return chatting ? { ...work, tag: "messages", asked: task } : work;
  });
}

function quotedLines({ settings, graph }: StepContext<ChainLlmSettings>, input: string): string {
  if (settings.stepContextQueries.length === 0) return "";
  const lines = input.split("\n").map((line) => line.trim()).filter(Boolean);
  const usual = graph.settings.chain?.searchConfig?.substringConfig ?? LINE_SEARCH.parse({});
  return settings.stepContextQueries.map((given) => {
    const { query, searchConfig } = typeof given === "string" ? { query: given, searchConfig: null } : given;
    const { caseSensitive, minWordLength, maxMatchesPerQuery } = searchConfig ?? usual;
    const folded = (text: string): string => caseSensitive ? text : text.toLowerCase();
    const words = folded(query).match(/\S+/g)?.filter((word) => word.length >= minWordLength) ?? [];
    const found = lines.filter((line) => words.some((word) => folded(line).includes(word)));
    return [`${query}:`, ...found.length > 0 ? found.slice(0, maxMatchesPerQuery) : ["(no line matches)"]].join("\n  ");
  }).join("\n");
}

const CHECK = "Check that answer against the task. Approve it only if it does all that was asked.";
const REWRITE = "Write the whole answer again, to meet this review:\n";
const REVIEW = {
  type: "object",
  properties: { approved: { type: "boolean" }, review: { type: "string" } },
  required: ["approved", "review"],
  additionalProperties: false,
};

/** Has the model review its answer, and rewrite it until it approves or the revisions are spent. */
async function selfCritique(
  caller: ModelCaller,
  prompt: Prompt,
  first: string,
  config: LlmConfig,
): Promise<StepResult> {
  const { selfCriticInstruction, selfCriticDisapproveFeedback: notes } = config;
  const request = sections(["", CHECK], ["", selfCriticInstruction]);
  const feedback = notes.llm ?? notes["*"] ?? "";
  for (let result = first, revisions = 0;; revisions++) {
    const answered = [...prompt.messages, ...say("assistant", result)];
    const { approved, review } = await askStructured<{ approved: boolean; review: string }>(caller, {
      ...prompt,
      messages: [...answered, ...say("user", request)],
      schema: REVIEW,
    });
    if (approved) return { result, tag: "self_critic" };
    if (revisions >= config.selfCriticMaxRevisions) {
      return { result, tag: "self_critic", warning: `The last review did not approve the answer: ${review}` };
    }
    const again = sections([REWRITE, review || "It falls short."], ["", feedback]);
    result = (await askModel(caller, { ...prompt, messages: [...answered, ...say("user", again)] })).text;
  }
}

function askForJson(context: StepContext<ChainStructuredOutputSettings>, scope: StepScope): Promise<StepResult> {
  const { inputMapping, inputSource, instruction, description, instructions, schemaName } = context.settings;
  const input = Object.keys(inputMapping).length > 0 ? scope.readAll(inputMapping) : scope.read(inputSource);
  const content = sections(
    ["Task: ", instruction || description],
    ["", instructions],
    ["What to make: ", schemaName],
    ["Input:\n", asText(input ?? "")],
  );
  return withModel(context, async (caller, call) => {
    const { outputSchema: schema, repairRetries: repairs, validateOutput } = context.settings;
    const prompt: Prompt = { ...call, messages: [{ role: "user", content }], schema, repairs };
    const data = usableValue(await askUntil(caller, prompt, schemaParser(validateOutput ? schema : {})));
    return { result: resultText(data), data, tag: "STRUCTURED_OUTPUT" };
  });
}
