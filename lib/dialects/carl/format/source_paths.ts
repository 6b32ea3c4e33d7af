/** Gives an issue of the native document in the chain's own keys and step numbers. */
import { type Issue, issueOf, type Path } from "../../../base/issues.ts";
import { cached, isMapping, type Mapping } from "../../../base/mapping.ts";
import { textOf } from "../../../codec/bare.ts";
import { stepName, stepNumberIn } from "../nodes/reference.ts";
import { noStep } from "../wiring.ts";
import { configKeyOf, EXTENSION_KEY, GRAPH_SETTING_KEYS, keyInChain, LAYOUTS, stepTypeOf } from "./layout.ts";

export function toSource(issue: Issue, source: Mapping): Issue {
  const { code, subject } = issue;
  const path = pathIn(source, issue.path, code === "missing_key" ? subject : undefined);
  if (path.at(-1) === "max_workers") return issueOf(code, path, 'Expected a whole number from 1, or "auto"');
  const number = code === "missing_target" ? stepNumberIn(subject ?? "") : undefined;
  return number === undefined ? { ...issue, path } : issueOf(code, path, noStep(number));
}

const stepIndexes = new WeakMap<unknown[], Map<unknown, number>>();

/** The index of the first step that has each name. */
function indexByName(steps: unknown[]): Map<unknown, number> {
  const names = steps.map((step) => stepName(Number(textOf((step as Mapping | null)?.number))));
  return new Map(names.map((name, index) => [name, index] as const).reverse());
}

/** `absent` is the key that the issue says is missing, which tells in which mapping it belongs. */
function pathIn(chain: unknown, path: Path, absent: string | undefined): Path {
  const [first, name, key, ...rest] = path;
  if (first === "chain") return path.slice(name === "extra" ? 2 : 1);
  if (first !== "nodes") {
    const own = [...GRAPH_SETTING_KEYS].find(([, { fileKey }]) => fileKey === first);
    return own ? [own[0], ...path.slice(1)] : [];
  }
  const steps = isMapping(chain) && Array.isArray(chain.steps) ? chain.steps : [];
  const index = cached(stepIndexes, steps, indexByName).get(name);
  if (index === undefined) return [];
  const step = steps[index] as Mapping;
  const { config, extension } = LAYOUTS.get(stepTypeOf(step.step_type)) ?? {};
  const at = ["steps", index];
  if (key === undefined) {
    if (absent === undefined) return [...at, "dependencies"];
    return config?.has(absent) ? [...at, configKeyOf(step)] : at;
  }
  if (key === "extra") return [...at, ...rest];
  if (key === "description") return [...at, "title"];
  if (config?.has(key as string)) return [...at, configKeyOf(step), key, ...rest];
  if (key === "sub_chain" && step.sub_chain) return [...at, key, ...pathIn(step.sub_chain, rest, absent)];
  if (key === "agents" && isMapping(step.agents) && rest.length > 0) {
    return [...at, key, rest[0]!, ...pathIn(step.agents[rest[0]!], rest.slice(1), absent)];
  }
  return [
    ...at,
    ...extension?.has(key as string) && EXTENSION_KEY in step ? [EXTENSION_KEY] : [],
    keyInChain(key as string),
    ...rest,
  ];
}
