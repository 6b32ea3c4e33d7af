/** Turns `--inputs name=value` into state, each value read as its field's type. */
import { Cursor } from "../../base/cursor.ts";
import { GraphSerializationError, mapIssues, nearest, suggest, throwIfAny } from "../../base/issues.ts";
import { type Mapping, mappingOf } from "../../base/mapping.ts";
import type { State } from "../../base/types.ts";
import { parseNumber } from "../../base/words.ts";
import { decodeValue } from "../../codec/value_decoder.ts";
import { COMMAND_PARTS } from "../../dialects/all.ts";
import { type FieldType, matchesType } from "../../graph/state.ts";
import { readTextFile } from "../../io/file.ts";
import { mappingIn } from "../../io/read.ts";
import type { CheckedGraph } from "../../restate/types.ts";
import { parseJson } from "../../syntax/json.ts";
import { parseText } from "../../syntax/text.ts";
import type { Parsed } from "../../syntax/yaml/parse.ts";
import { paint, type Terminal } from "../terminal.ts";
import { type FlagValues, splitPair, UsageError } from "../verb.ts";

const TEXT_INPUTS = COMMAND_PARTS.flatMap(({ textInput }) => textInput ?? []);

export const INPUT_FLAGS = {
  inputs: {
    short: "i",
    value: "NAME=VALUE",
    many: true,
    help:
      "Set a state field. VALUE is read as the field's type, with JSON for a list or a map. NAME:=JSON sets any value",
  },
  "inputs-file": { value: "FILE", help: "Set state fields from a YAML or JSON mapping. --inputs wins over it" },
  ...Object.fromEntries(TEXT_INPUTS.map(({ flag, help }) => [flag, { value: "FILE", help }])),
} as const;

/** What each type is called, and how a text is read as that type. `undefined` means that the text does not fit. */
const READERS: Readonly<Record<FieldType, readonly [wanted: string, read: (text: string) => unknown]>> = {
  string: ["text", (text) => text],
  integer: ["a whole number", readInteger],
  number: ["a number", (text) => parseNumber(text)],
  boolean: ["true or false", readBoolean],
  list: ["a JSON list", readJson],
  map: ["a JSON object", readJson],
  any: ["anything", (text) => (/^\s*[[{]/.test(text) ? readJson(text) : undefined) ?? text],
};

export async function readInputs(
  graph: CheckedGraph,
  flags: FlagValues<typeof INPUT_FLAGS>,
  terminal: Terminal,
): Promise<State> {
  const inputs = new Map(Object.entries(flags["inputs-file"] ? await readInputsFile(flags["inputs-file"]) : {}));
  for (const { flag, field } of TEXT_INPUTS) {
    const file = (flags as Mapping)[flag] as string | undefined;
    if (file) inputs.set(field, await readTextFile(file));
  }
  for (const pair of flags.inputs) {
    const [key, text] = splitPair(pair) ?? [];
    if (key === undefined) {
      const names = Object.keys(graph.state).join(", ");
      throw new UsageError(`Write each input as NAME=VALUE${names && `. The state has ${names}`}`);
    }
    const name = key.replace(/:$/, "").trim();
    inputs.set(name, readField(name, fieldNamed(graph, name), text!, key.endsWith(":")));
  }
  checkUndeclared(graph, [...inputs.keys()], terminal);
  return mappingOf([...inputs.keys()], (name) => inputs.get(name));
}

/** One that is a single slip away from a field that was left out is refused, and any other gets a warning. */
function checkUndeclared({ state, textInputs }: CheckedGraph, names: readonly string[], terminal: Terminal): void {
  const declared = Object.keys(state);
  const missing = declared.filter((field) => !names.includes(field));
  for (const name of declared.length > 0 ? names : []) {
    if ([...declared, ...textInputs, "question", "messages"].includes(name)) continue;
    const problem = `The graph's state has no field ${name}${suggest(name, declared)}`;
    const meant = nearest(name, missing, 1);
    if (meant && !meant.startsWith(name) && !name.startsWith(meant)) throw new UsageError(problem);
    terminal.log(paint("yellow", "warning: "), problem);
  }
}

type Field = CheckedGraph["state"][string];

/** As in `runGraph`, an input need not be declared. */
function fieldNamed({ state, textInputs }: CheckedGraph, name: string): Field {
  if (Object.hasOwn(state, name)) return state[name]!;
  if (textInputs.includes(name)) return { type: "string", items: "any" };
  return name === "messages" ? { type: "list", items: "map" } : { type: "any", items: "any" };
}

function readField(name: string, field: Field, text: string, isJson: boolean): unknown {
  // A field with no type is read as the type of its default.
  const like = typeof field.default;
  const type = field.type === "any" && Object.hasOwn(READERS, like) ? like as FieldType : field.type;
  const [wanted, read] = READERS[type];
  const value = isJson ? readJson(text) : read(text);
  if (value !== undefined && matchesType(field, value)) return value;
  if (isJson && value === undefined) throw new UsageError(`What follows ${name}:= is not valid JSON. Quote it whole`);
  const items = field.items === "any" ? "" : `, with items of type ${field.items}`;
  const example = { list: `'${name}=[...]'`, map: `'${name}={"key": ...}'` }[type as string];
  throw new UsageError(`The input ${name} must be ${wanted}${items}${example ? `. Quote it whole: ${example}` : ""}`);
}

function readInteger(text: string): number | bigint | undefined {
  const digits = /^\s*([+-]?\d+)(?:\.0*)?\s*$/.exec(text)?.[1];
  if (digits === undefined) return undefined;
  return Number.isSafeInteger(Number(digits)) ? Number(digits) : BigInt(digits);
}

function readBoolean(text: string): boolean | undefined {
  if (/^\s*(true|t|yes|y|on|1)\s*$/i.test(text)) return true;
  return /^\s*(false|f|no|n|off|0)\s*$/i.test(text) ? false : undefined;
}

export function readJson(text: string): unknown {
  try {
    return dataOf(parseJson(text));
  } catch (error) {
    if (!(error instanceof GraphSerializationError)) throw error;
    return undefined;
  }
}

function dataOf({ value, issues }: Parsed): unknown {
  const cursor = new Cursor();
  const data = decodeValue(value, cursor);
  throwIfAny([...issues, ...cursor.issues]);
  return data;
}

async function readInputsFile(file: string): Promise<State> {
  const text = await readTextFile(file);
  let source;
  try {
    source = parseText(text);
    mappingIn(source, "the inputs");
    return dataOf(source) as State;
  } catch (error) {
    const locate = source?.locate;
    throw mapIssues(error, (issues) => (locate?.(issues) ?? issues).map((issue) => ({ file, ...issue })));
  }
}
