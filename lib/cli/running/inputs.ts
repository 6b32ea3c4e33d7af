/** Turns `--inputs name=value` into state, each value read as its field's type. */
import { Cursor } from "../../base/cursor.ts";
import { GraphSerializationError, mapIssues, suggest, throwIfAny } from "../../base/issues.ts";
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

export async function readInputs(graph: CheckedGraph, flags: FlagValues<typeof INPUT_FLAGS>): Promise<State> {
  const inputs = new Map(Object.entries(flags["inputs-file"] ? await readInputsFile(flags["inputs-file"]) : {}));
  for (const { flag, field } of TEXT_INPUTS) {
    const file = (flags as Mapping)[flag] as string | undefined;
    if (file) inputs.set(field, await readTextFile(file));
  }
  for (const name of inputs.keys()) fieldNamed(graph, name);
  for (const pair of flags.inputs) {
    const [key, text] = splitPair(pair) ?? [];
    if (key === undefined) {
      const names = Object.keys(graph.state).join(", ");
      throw new UsageError(`Write each input as NAME=VALUE${names && `. The state has ${names}`}`);
    }
    const name = key.replace(/:$/, "").trim();
    inputs.set(name, readField(name, fieldNamed(graph, name), text!, key.endsWith(":")));
  }
  return mappingOf([...inputs.keys()], (name) => inputs.get(name));
}

type Field = CheckedGraph["state"][string];

/** A graph that declares no state takes any name. */
function fieldNamed({ state, textInputs }: CheckedGraph, name: string): Field {
  if (Object.hasOwn(state, name)) return state[name]!;
  if (textInputs.includes(name)) return { type: "string", items: "any" };
  if (name === "messages") return { type: "list", items: "map" };
  const names = Object.keys(state);
  if (names.length > 0) throw new UsageError(`The graph's state has no field ${name}${suggest(name, names)}`);
  return { type: "any", items: "any" };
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
