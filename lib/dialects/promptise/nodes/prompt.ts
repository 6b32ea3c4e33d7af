/** The `prompt` type, whose behaviour the reasoning types share. */
import { z } from "zod";
import { suggest } from "../../../base/issues.ts";
import { isRecord, type Mapping } from "../../../base/mapping.ts";
import type { State } from "../../../base/types.ts";
import type { NodeContext, NodeOutcome } from "../../../graph/context.ts";
import { type BaseSettings, defineNodeType, type NodeType } from "../../../graph/node.ts";
import { setting } from "../../../graph/setting.ts";
import {
  askUntil,
  callSettingsOf,
  type ParsedReply,
  type Prompt,
  type ReplyParser,
  schemaParser,
  usableValue,
} from "../../../model/ask.ts";
import { withInstructionsFilled } from "../../../model/fields.ts";
import { asText, replyMessage, resultsMessage } from "../../../model/messages.ts";
import { closingObjectIn } from "../../../model/parse.ts";
import { checkSchema, jsonSchemaOf } from "../../../model/schema.ts";
import { describeTools, type Toolbox, toolboxOf, toolRound } from "../../../model/tool_loop.ts";
import { isForFailure } from "../../../nodes/approval/denial.ts";
import { markedRoute, namedRoute, ROUTE_KEYS } from "../../../nodes/output_route.ts";
import { MODEL_SETTINGS, toolList } from "../../../nodes/settings.ts";
import { compact, COMPACTION, cutResult } from "./compaction.ts";
import { addMessages, addObservations, conversationOf, promptPart, withSystem } from "./conversation.ts";
import { failedChecks, guards } from "./deciding.ts";
import { reviewPrompt } from "./review.ts";
import type { PromptSettings } from "./settings.gen.ts";
import type { Postprocessor, Preprocessor } from "./signatures.ts";
import { promptParts } from "./system_prompt.ts";

/** Calls the model, with tools if it has any. The reasoning types extend it. */
export const promptNode: NodeType<PromptSettings> = defineNodeType({
  type: "prompt",
  summary: "Calls the model, and runs the tools that it asks for",
  routesByOutput: true,
  settings: {
    blocks: z.array(promptPart).default([]).describe("Further parts of the system prompt"),
    strategy: promptPart.nullable().default(null).describe("How the model should reason"),
    perspective: promptPart.nullable().default(null).describe("Whose view the model should take"),
    tools: toolList("The tools that the model may call"),
    toolChoice: z.string().default("auto").describe("auto, none, required, or the tool that must be called"),
    toolSummary: z.enum(["off", "names", "full"]).nullable().default(null).describe("How the prompt lists the tools"),
    outputSchema: setting.schema().nullable().default(null).describe("The shape that the reply must have"),
    guards,
    ...MODEL_SETTINGS,
    inputKeys: z.array(z.string()).default([]).describe("State fields to show in the prompt"),
    contextLayers: z.record(z.string(), z.int()).default({})
      .describe("More fields to show. The numbers have no effect"),
    inheritContextFrom: z.string().nullable().default(null).describe("A node whose output to show in the prompt"),
    outputKey: z.string().nullable().default(null).describe("The state field that receives the output"),
    contextScope: z.enum(["full", "ledger", "scoped", "auto"]).default("full")
      .describe("How much of the conversation the model sees"),
    autoLedgerAfter: z.int().min(1).default(6).describe("Stands in for compaction.after_tool_results"),
    compaction: COMPACTION.nullable().default(null)
      .describe("How a long conversation is shortened. Also true, false, or a number for after_tool_results"),
    preprocessor: setting.fn<Preprocessor>("Preprocessor").nullable().default(null).describe("Runs before the model"),
    postprocessor: setting.fn<Postprocessor>("Postprocessor").nullable().default(null).describe("Replaces the output"),
    includeObservations: z.boolean().default(true).describe("Shows the last tool results to a node without tools"),
    includePlan: z.boolean().default(true).describe("Shows the plan"),
    includeReflections: z.boolean().default(true).describe("Shows the last reflections"),
  },
  // With two transitions or more, the model is asked until it names one.
  routing: (node, { choices }) => choices.length >= 2 && !node.type.gate ? { otherwise: "edges" } : {},
  review: reviewPrompt,
  run: (context) => runPrompt(context, { instructions: "" }),
});

type Context = NodeContext<PromptSettings & BaseSettings>;

type Decision = Pick<NodeOutcome, "next" | "prefers" | "denial">;

/** What sets one prompt type apart from the others. */
export interface Role {
  /** Used when the node has no instructions of its own. */
  readonly instructions: string;
  /** The keys of the JSON object that ends a reply when there is no schema, each with what it holds. */
  readonly closing?: Readonly<Record<string, string>>;
  /** For a type that cannot go on without a verdict: what the closing object lacks, if anything. */
  readonly missing?: (output: Mapping) => string | undefined;
  /** The changes and the route that follow from the closing object. */
  readonly interpret?: (output: Mapping) => Decision & { readonly delta?: State };
  /** Where a reply that failed a check goes. */
  readonly onFailedCheck?: Decision;
}

/** One step of any prompt type: one model call, and then its tool calls or its answer. */
export async function runPrompt(given: Context, role: Role): Promise<NodeOutcome> {
  const { name, settings } = given;
  const changes = await settings.preprocessor?.(given.state, settings);
  const prepared = isRecord(changes) ? [changes] : [];
  const seen = prepared.length === 0 ? given : { ...given, state: given.apply(given.state, prepared) };
  const context = seen === given ? given : { ...seen, settings: withInstructionsFilled(settings, seen) };

  const toolbox = toolboxOf(context, settings.tools);
  const tools = await describeTools(toolbox, context.context);
  const routes = tools.length === 0 ? await routesToAsk(settings) : [];
  const { messages, opening } = conversationOf(context);
  const compacted = compact(messages, settings);
  const { system, material } = await promptParts(context, role.instructions, tools);
  const midLoop = messages.at(-1)?.role === "tool" && messages.at(-1)?.node === name;
  const prompt: Prompt = {
    messages: withSystem([...system, replyFormat(settings, role, routes)], compacted.messages, material),
    schema: settings.outputSchema,
    tools,
    toolbox,
    toolChoice: toolChoiceOf(settings.toolChoice, toolbox, midLoop),
    ...callSettingsOf(settings),
  };

  const round = await toolRound(context, prompt, { toolbox, earlier: compacted.earlier });
  if (round.exchanges.length > 0) {
    const exchanges = round.exchanges.map((it) => cutResult(it, settings.compaction?.maxResultChars ?? null));
    const turns = round.messages.with(-1, resultsMessage(exchanges, round.reply.turn));
    const delta = { ...addMessages(name, opening, turns), ...addObservations(exchanges) };
    return { output: round.reply.text, delta: [...prepared, delta], again: true };
  }
  const read = settings.outputSchema ? schemaParser(settings.outputSchema) : closingParser(context, role, routes);
  const reply = await askUntil(context, {
    ...prompt,
    messages: [...prompt.messages, ...round.messages],
    first: round.reply,
  }, read);
  const { delta, text, ...outcome } = await outcomeOf(context, role, reply);
  const turn = text === reply.text && reply.turn;
  const said = replyMessage({ text, toolCalls: [], ...turn && { turn } });
  const answer = addMessages(name, opening, settings.outputSchema ? [] : [...round.messages, said]);
  return { ...outcome, delta: [...prepared, { ...answer, ...delta }] };
}

/** A forced call is asked for once. Forcing it after its result would leave the model no way to answer. */
function toolChoiceOf(choice: string, toolbox: Toolbox, midLoop: boolean): Prompt["toolChoice"] {
  if (choice === "auto" || choice === "none") return choice === "none" ? choice : undefined;
  if (choice === "required" ? toolbox.size === 0 : !toolbox.has(choice)) {
    throw new Error(`The node has no tool for tool_choice ${choice}${suggest(choice, toolbox) || ". Add tools"}`);
  }
  return midLoop ? undefined : choice === "required" ? choice : { name: choice };
}

/** The transitions that the model is asked to choose from. */
async function routesToAsk({ transitions, outputSchema }: PromptSettings & BaseSettings): Promise<string[]> {
  const keys = Object.keys(transitions).filter((key) => key !== "error");
  const hasPlace = !outputSchema || "route" in Object((await jsonSchemaOf(outputSchema))?.properties);
  return keys.length >= 2 && hasPlace ? keys : [];
}

/** Tells the model how to end its reply. */
function replyFormat(settings: PromptSettings, role: Role, routes: readonly string[]): string {
  const route = routes.length > 0 && `what should happen next, as one of ${routes.map((key) => `"${key}"`).join(", ")}`;
  if (settings.outputSchema) return route ? `In "route", give ${route}.` : "";
  const keys = Object.entries({ ...role.closing, ...(route && { route }) }).map(([key, holds]) => `"${key}": ${holds}`);
  return keys.length === 0 ? "" : ["End your reply with one JSON object that has these keys:", ...keys].join("\n- ");
}

/** Parses a reply that has no schema. It is refused only if it lacks a verdict or a route that the run needs. */
function closingParser(
  { settings, edges }: Context,
  role: Role,
  routes: readonly string[],
): ReplyParser<unknown> {
  const hasWayOn = settings.defaultNext !== null || edges.some((edge) => !isForFailure(edge));
  const keys = [...Object.keys(role.closing ?? {}), ...ROUTE_KEYS, ...routes];
  return (text) => {
    if (!role.closing && routes.length === 0) return { value: text };
    const found = routes.includes(text.trim()) ? { route: text.trim() } : closingObjectIn(text, keys);
    const output = isRecord(found) ? found : {};
    const decided = role.interpret?.(output);
    const unrouted = routes.length > 0 && !hasWayOn &&
      (decided?.next ?? decided?.prefers ?? transitionFor(output, settings)) === undefined;
    const missing = role.missing?.(output) ?? (unrouted ? `"route" as one of ${routes.join(", ")}` : undefined);
    return missing
      ? { problem: `It must end with a JSON object that has ${missing}` }
      : { value: output === found ? found : text };
  };
}

/** The transition that the model chose. Even a marked one comes before the node's plain edges. */
function transitionFor(output: Mapping, { transitions }: BaseSettings): string | undefined {
  return markedRoute(output, transitions, (value, key) => value === true || value === key) ??
    namedRoute(output, transitions);
}

/** Turns the model's answer into the node's output, changes and route. */
async function outcomeOf(
  context: Context,
  role: Role,
  reading: ParsedReply<unknown>,
): Promise<NodeOutcome & { delta: State; text: string }> {
  const { name, settings, state } = context;
  const { outputSchema, outputKey } = settings;
  const checksShape = outputSchema !== null && settings.flags.includes("validate_output");
  let problem = checksShape ? reading.problem : undefined;
  let output = problem === undefined ? usableValue(reading) : reading.text;
  const replacement = problem === undefined ? await settings.postprocessor?.(output, state, settings) : undefined;
  if (replacement !== undefined && replacement !== null) {
    output = replacement;
    if (checksShape) problem = (await checkSchema(outputSchema, output)).problem;
  }
  const text = outputSchema || typeof output === "string" ? asText(output) : reading.text;
  // With no schema or closing keys, `output_key` gets the text, even if a route was parsed out of it.
  const kept = outputSchema || role.closing || output === replacement ? output : text;
  const failures = problem === undefined ? await failedChecks(context, kept) : [problem];

  const decided = failures.length === 0 && isRecord(output) ? role.interpret?.(output) : undefined;
  const delta: State = {
    [`${name}_output`]: text,
    ...(outputKey !== null && { [outputKey]: kept }),
    ...((failures.length > 0 || `${name}_failed_checks` in state) && { [`${name}_failed_checks`]: failures }),
    ...decided?.delta,
  };
  if (failures.length > 0) {
    const { next, denial } = role.onFailedCheck ?? {};
    return { output, text, delta, next, denial: { ...denial, by: "guard" } };
  }
  const prefers = decided?.prefers ?? (isRecord(output) ? transitionFor(output, settings) : undefined);
  return { output, text, delta, next: decided?.next, prefers, denial: decided?.denial };
}
