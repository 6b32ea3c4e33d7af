/** Settings that name a state field, and most likely misspell it. A run would show the model nothing for it. */
import { type Issue, nearest } from "../base/issues.ts";
import { entriesOf, type Flow, type FlowNode } from "./flow.ts";

/** The fields that a graph can have, if its document names them all. */
export function knownFields({ document, nodes }: Flow): ReadonlySet<string> | undefined {
  const declared = entriesOf(document.state).map(([name]) => name);
  if (declared.length === 0) return undefined;
  const fields = new Set([...declared, "messages", "plan", "observations", "reflections"]);
  const add = (node: FlowNode): void => {
    for (const field of [node.setting("output_key"), `${node.name}_output`]) {
      if (typeof field === "string") fields.add(field);
    }
    node.nested.forEach(add);
  };
  nodes.forEach(add);
  return fields;
}

/** Code may write fields that nothing declares, so only a near miss is reported. */
export function misspeltFields(node: FlowNode, declared: ReadonlySet<string>, known: ReadonlySet<string>): Issue[] {
  const { input_keys: inputs, output_key: output, prompt_template: template } = node.given;
  const asked = node.is("human") && typeof template === "string" ? template.matchAll(/(?<!\{)\{([\w-]+)[.}]/g) : [];
  const uses = [
    ...Array.isArray(inputs) ? inputs.map((name, index) => ({ name, at: ["input_keys", index], among: known })) : [],
    ...Array.from(asked, ([, name]) => ({ name, at: ["prompt_template"], among: known })),
    { name: output, at: ["output_key"], among: declared },
  ];
  return uses.flatMap(({ name, at, among }) => {
    const near = typeof name === "string" && !among.has(name) ? nearest(name, among) : undefined;
    if (near === undefined) return [];
    const message = `No state field is named ${name}; did you mean ${near}? If not, declare it`;
    return { code: "unknown_key", path: [...node.path, ...at], message };
  });
}
