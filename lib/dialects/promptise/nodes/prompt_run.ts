/** What every prompt type does in one step: one model call, then its tool calls or its answer. */
import { suggest } from "../../../base/issues.ts";
import { isMapping, type Mapping } from "../../../base/mapping.ts";
import type { State } from "../../../base/types.ts";
import type { NodeContext, NodeOutcome } from "../../../graph/context.ts";
import { type Edge, ROUTE_KEYS } from "../../../graph/edge.ts";
import type { BaseSettings } from "../../../graph/node.ts";
import { askUntil, type Prompt, type Reader, type Reading, schemaReader, valueOf } from "../../../model/ask.ts";
import { asText } from "../../../model/messages.ts";
import { jsonIn } from "../../../model/parse.ts";
import { checkSchema, jsonSchemaOf } from "../../../model/schema.ts";
import { describeTools, type Toolbox, toolboxOf, toolRound } from "../../../model/tool_loop.ts";
import { markedRoute, namedRoute } from "../../../nodes/output_route.ts";
import { compactionOf, viewOf } from "./compaction.ts";
import { conversationOf, observed, said, withSystem } from "./conversation.ts";
import { failedChecks } from "./guard.ts";
import type { PromptSettings } from "./settings.gen.ts";
import { systemParts } from "./system_prompt.ts";

type Context<Settings = PromptSettings> = NodeContext<Settings & BaseSettings>;

type Verdict = Pick<NodeOutcome, "next" | "denial">;

/** What sets one prompt type apart from the others. */
export interface Role {
  /** Used when the node has no instructions of its own. */
  readonly instructions: string;
  /** The keys of the JSON object that ends a reply when there is no schema, each with what it holds. */
  readonly closing?: Readonly<Record<string, string>>;
  /** For a type that is a gate: what the closing object lacks, if anything. */
  readonly lacks?: (output: Mapping) => string | undefined;
  /** What follows from an output that is a mapping. */
  readonly rule?: (output: Mapping) => Verdict & { readonly delta?: State };
  /** Where a reply that failed a check goes. */
  readonly onFailedCheck?: Verdict;
}

export async function runPrompt(given: Context, role: Role): Promise<NodeOutcome> {
  const { name, settings } = given;
  const changes = await settings.preprocessor?.(given.state, settings);
  const prepared = isMapping(changes) ? [changes] : [];
  const context = prepared.length === 0 ? given : { ...given, state: given.apply(given.state, prepared) };

  const toolbox = toolboxOf(context, settings.tools);
  const tools = await describeTools(toolbox);
  const routes = tools.length === 0 ? routesToAsk(settings) : [];
  const { messages, opening } = conversationOf(context);
  const view = viewOf(messages, settings.contextScope, compactionOf(settings));
  const system = [...await systemParts(context, role.instructions, tools), replyForm(settings, role, routes)];
  const midLoop = messages.at(-1)?.role === "tool" && messages.at(-1)?.node === name;
  const prompt: Prompt = {
    messages: withSystem(system, view.messages),
    model: settings.modelOverride,
    schema: settings.outputSchema,
    tools,
    toolChoice: toolChoiceOf(settings.toolChoice, toolbox, midLoop),
    maxTokens: settings.maxTokens,
    temperature: settings.temperature,
  };

  const round = await toolRound(context, prompt, { toolbox, earlier: view.earlier });
  if (round.exchanges.length > 0) {
    const delta = { ...said(name, opening, round.messages), ...observed(round.exchanges) };
    return { output: round.reply.text, delta: [...prepared, delta], again: true };
  }
  const read = settings.outputSchema ? schemaReader(settings.outputSchema) : closingReader(context, role, routes);
  const { delta, text, ...outcome } = await conclude(
    context,
    role,
    await askUntil(context, { ...prompt, first: round.reply }, read),
  );
  const spoken = said(name, opening, settings.outputSchema ? [] : [{ role: "assistant", content: text }]);
  return { ...outcome, delta: [...prepared, { ...spoken, ...delta }] };
}

/** A forced call is asked for once. Forcing it after its result would leave the model no way to answer. */
function toolChoiceOf(choice: string, toolbox: Toolbox, midLoop: boolean): Prompt["toolChoice"] {
  if (choice === "auto" || choice === "none") return choice === "none" ? choice : undefined;
  if (choice === "required" ? toolbox.size === 0 : !toolbox.has(choice)) {
    throw new Error(`The node has no tool for tool_choice ${choice}${suggest(choice, toolbox) || ". Add tools"}`);
  }
  return midLoop ? undefined : choice === "required" ? choice : { name: choice };
}

function routesToAsk({ transitions, outputSchema }: PromptSettings & BaseSettings): string[] {
  const keys = Object.keys(transitions).filter((key) => key !== "error");
  const hasPlace = !outputSchema || "route" in Object(jsonSchemaOf(outputSchema)?.properties);
  return keys.length >= 2 && hasPlace ? keys : [];
}

function replyForm(settings: PromptSettings, role: Role, routes: readonly string[]): string {
  const route = routes.length > 0 && `what should happen next, as one of ${routes.map((key) => `"${key}"`).join(", ")}`;
  if (settings.outputSchema) return route ? `In "route", give ${route}.` : "";
  const keys = Object.entries({ ...role.closing, ...(route && { route }) }).map(([key, holds]) => `"${key}": ${holds}`);
  return keys.length === 0 ? "" : ["End your reply with one JSON object that has these keys:", ...keys].join("\n- ");
}

/** Reads a reply that has no schema. It is asked for again only when the run could not go on without more. */
function closingReader({ settings, edges, graph }: Context, role: Role, routes: readonly string[]): Reader<unknown> {
  const hasWayOn = settings.defaultNext !== null || edges.some(({ condition }) => !isForFailure(condition));
  return (text) => {
    if (!role.closing && routes.length === 0) return { value: text };
    const found = routes.includes(text.trim()) ? { route: text.trim() } : jsonIn(text);
    const output = isMapping(found) ? found : {};
    const unrouted = routes.length > 0 && !hasWayOn &&
      !ROUTE_KEYS.some((key) => graph.nodes.has(output[key] as string)) &&
      (role.rule?.(output).next ?? transitionFor(output, settings)) === undefined;
    const lack = role.lacks?.(output) ?? (unrouted ? `"route" as one of ${routes.join(", ")}` : undefined);
    return lack
      ? { problem: `It must end with a JSON object that has ${lack}` }
      : { value: output === found ? found : text };
  };
}

function isForFailure(condition: Edge["condition"]): boolean {
  return typeof condition === "object" &&
    (condition?.kind === "error" || condition?.kind === "guard_failed" || condition?.kind === "denied");
}

/** The transition that the model chose. Unlike the runner's routing by output, this comes before the node's edges. */
function transitionFor(output: Mapping, { transitions }: BaseSettings): string | undefined {
  return markedRoute(output, transitions, (value, key) => value === true || value === key) ??
    namedRoute(output, transitions, () => null);
}

/** Turns the model's answer into the node's output, changes and route. */
async function conclude(
  context: Context,
  role: Role,
  reading: Reading<unknown>,
): Promise<NodeOutcome & { delta: State; text: string }> {
  const { name, settings, state } = context;
  const { outputSchema, outputKey } = settings;
  const checksShape = outputSchema !== null && settings.flags.includes("validate_output");
  let problem = checksShape ? reading.problem : undefined;
  let output = problem === undefined ? valueOf(reading) : reading.text;
  const replacement = problem === undefined ? await settings.postprocessor?.(output, state, settings) : undefined;
  if (replacement !== undefined && replacement !== null) {
    output = replacement;
    if (checksShape) problem = (await checkSchema(outputSchema, output)).problem;
  }
  const text = outputSchema || typeof output === "string" ? asText(output) : reading.text;
  // A type that writes prose keeps it, even when the reply also named a route.
  const kept = outputSchema || role.closing || output === replacement ? output : text;
  const failures = problem === undefined ? await failedChecks(context, kept) : [problem];

  const ruled = failures.length === 0 && isMapping(output) ? role.rule?.(output) : undefined;
  const delta: State = {
    [`${name}_output`]: text,
    ...(outputKey !== null && { [outputKey]: kept }),
    ...((failures.length > 0 || `${name}_failed_checks` in state) && { [`${name}_failed_checks`]: failures }),
    ...ruled?.delta,
  };
  if (failures.length > 0) {
    const { next, denial } = role.onFailedCheck ?? {};
    return { output, text, delta, next, denial: { ...denial, by: "guard" } };
  }
  return {
    output,
    text,
    delta,
    denial: ruled?.denial,
    next: ruled?.next ?? (isMapping(output) ? transitionFor(output, settings) : undefined),
  };
}
