/** Fills `{field}` from the state, in `instructions` and in the templates that follow the same rules. */
import { suggest } from "../base/issues.ts";
import { ownValue } from "../base/mapping.ts";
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
): string {
  return fillTemplate(splitTemplate(template, FIELD_SLOTS), ({ text, field }) => {
    if (field[0] === "{") return isField(field.slice(1, -1)) ? field : text;
    if (!isField(field)) return text;
    const [first, ...keys] = stateField(context, field) === undefined ? field.split(".") : [field];
    const value = keys.reduce((holder, key) => ownValue(Object(holder), key), stateField(context, first!));
    if (value !== undefined) return asText(value);
    throw new Error(`The state has no field ${field} for ${setting}${suggest(field, Object.keys(context.state))}`);
  });
}

/** The instructions of filled settings, as they were typed. */
const typed = new WeakMap<object, string>();

/** The settings with each declared field filled into `instructions`, once those are read. */
export function withInstructionsFilled<Settings extends BaseSettings>(settings: Settings, context: Context): Settings {
  const template = typed.get(settings) ?? settings.instructions;
  if (!template.includes("{")) return settings;
  const { state: declared } = context.graph.settings;
  const isField = (name: string) => Object.hasOwn(declared, name) || Object.hasOwn(declared, name.split(".")[0]!);
  const get = (): string => fillFields(template, context, "instructions", isField);
  const filled = Object.create(Object.prototype, {
    ...Object.getOwnPropertyDescriptors(settings),
    instructions: { enumerable: true, get },
  });
  typed.set(filled, template);
  return filled;
}
