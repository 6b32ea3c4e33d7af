/** What a run's state starts from. */
import { frozen } from "../../base/frozen.ts";
import { refusal } from "../../base/issues.ts";
import { ownValue } from "../../base/mapping.ts";
import type { State } from "../../base/types.ts";
import { repeatedTurn } from "../../dialects/all.ts";
import { Snapshot } from "../../graph/snapshot.ts";
import { convertDefaults, type Converted, convertValues } from "./schemas.ts";
import { misspelt } from "./spelling.ts";
import type { StateRules } from "./updates.ts";

type Fields = StateRules["declared"];

/** The first values that schemas give in place of inputs and defaults. Throws if an input breaks its schema. */
export async function convertInputs(fields: Fields, inputs: State, known?: Converted): Promise<State | undefined> {
  const values = { ...await convertDefaults(fields, inputs), ...await convertValues(fields, inputs, { known }) };
  const changed = Object.entries(values).filter(([key, value]) => !Object.is(value, ownValue(inputs, key)));
  return changed.length > 0 ? frozen(Object.fromEntries(changed)) : undefined;
}

/** The `initial` of a run that a caller starts. An input changes a field that is `remembered` as a node's delta would. */
export async function initialOf(rules: StateRules, inputs: State, remembered?: State): Promise<State | undefined> {
  let initial = rules.hasSchemas ? await convertInputs(rules.declared, inputs) : undefined;
  if (remembered) {
    const given = Snapshot.of({ ...inputs, ...initial }).pick(Object.keys(remembered).filter((key) => key in inputs));
    const fields = rules.apply(rules.replace(new Snapshot(), remembered), { deltas: [given.toObject()] });
    initial = frozen({ ...initial, ...fields.toObject() });
  }
  const { messages, ...values } = { ...inputs, ...initial };
  const turn = Array.isArray(messages) && repeatedTurn(Snapshot.of({ messages }), [values]);
  return turn ? frozen({ ...initial, messages: [...messages, turn] }) : initial;
}

export function checkInputNames({ spelling }: StateRules, inputs: State): void {
  for (const name in inputs) {
    const meant = spelling?.meant(name, inputs);
    if (meant !== undefined) throw refusal("unknown_key", ["inputs", name], misspelt(name, meant));
  }
}
