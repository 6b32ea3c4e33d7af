/** Fills `{field}` from the state, in `instructions` and in the templates that follow the same rules. */
import { suggest } from "../base/issues.ts";
import { ownValue } from "../base/mapping.ts";
import type { ModelRequest } from "../graph/calls.ts";
import type { NodeContext } from "../graph/context.ts";
import type { BaseSettings } from "../graph/node.ts";
import { stateField } from "../graph/snapshot.ts";
import { fillTemplate, splitTemplate, type TemplateSyntax } from "../nodes/template.ts";
import { asText } from "./messages.ts";

type Context = Pick<NodeContext<unknown>, "state" | "graph">;

/** `{field}` and `{field.key}` are slots, `{{field}}` gives the braces themselves, and other braces stay as typed. */
export const FIELD_SLOTS: TemplateSyntax = {
  slot: /\{(\{[\p{L}\p{N}_.-]+\}|[\p{L}\p{N}_-][\p{L}\p{N}_.-]*)\}/uy,
  escape: /(?!)/y,
};

/** `setting` names the template in errors. A slot that `isField` refuses stays as typed. */
export function fillFields(
  template: string,
  context: Context,
  setting: string,
  isField: (name: string) => boolean = () => true,
  show: (value: unknown, field: string) => string = asText,
): string {
  return fillTemplate(splitTemplate(template, FIELD_SLOTS), ({ text, field }) => {
    if (field[0] === "{") return isField(field.slice(1, -1)) ? field : text;
    if (!isField(field)) return text;
    const [first, ...keys] = stateField(context, field) === undefined ? field.split(".") : [field];
    const value = keys.reduce((holder, key) => ownValue(Object(holder), key), stateField(context, first!));
    if (value !== undefined) return show(value, field);
    throw new Error(`The state has no field ${field} for ${setting}${suggest(field, Object.keys(context.state))}`);
  });
}

/** A node's instructions as they were typed, and as they were last filled. */
interface Instructions {
  readonly template: string;
  filled?: { readonly text: string; readonly context: Context };
}

const instructionsOf = new WeakMap<object, Instructions>();

function fillInstructions(template: string, context: Context, show?: Parameters<typeof fillFields>[4]): string {
  const { state: declared } = context.graph.settings;
  const isField = (name: string) => Object.hasOwn(declared, name) || Object.hasOwn(declared, name.split(".")[0]!);
  return fillFields(template, context, "instructions", isField, show);
}

/** The settings with each declared field filled into `instructions`, once those are read. */
export function withInstructionsFilled<Settings extends BaseSettings>(settings: Settings, context: Context): Settings {
  const instructions = instructionsOf.get(settings) ?? { template: settings.instructions };
  if (!instructions.template.includes("{")) return settings;
  const get = (): string =>
    (instructions.filled = { text: fillInstructions(instructions.template, context), context }).text;
  const filled = Object.create(Object.prototype, {
    ...Object.getOwnPropertyDescriptors(settings),
    instructions: { enumerable: true, get },
  });
  instructionsOf.set(filled, instructions);
  return filled;
}

/**
 * Keeps what tools gave out of the system prompt. Where a node's instructions were filled with such a field, they name
 * it instead, and a user's turn holds it.
 */
export function withToolResultsApart(
  request: ModelRequest,
  settings: BaseSettings,
  isFromTool: (field: string) => boolean,
): ModelRequest {
  const { template = "", filled } = instructionsOf.get(settings) ?? {};
  if (!filled?.text) return request;
  const apart = new Map<string, string>();
  const pointing = fillInstructions(template, filled.context, (value, field) => {
    if (!isFromTool(field) && !isFromTool(field.split(".")[0]!)) return asText(value);
    apart.set(field, `<${field}>\n${asText(value)}\n</${field}>`);
    return `(see <${field}> below)`;
  });
  if (apart.size === 0) return request;
  const at = request.messages.findIndex(({ role, content }) =>
    role === "system" && typeof content === "string" && content.includes(filled.text)
  );
  if (at < 0) return request;
  const system = request.messages[at]!;
  const messages = request.messages.with(at, {
    ...system,
    content: (system.content as string).replace(filled.text, () => pointing),
  });
  const place = messages.findIndex(({ role }) => role !== "system");
  messages.splice(place < 0 ? messages.length : place, 0, { role: "user", content: [...apart.values()].join("\n\n") });
  return { ...request, messages };
}
