/** The keywords of JSON Schema, and the check that a schema asks only for what the validator will enforce. */
import { unescape } from "node:querystring";
import type { Cursor } from "../base/cursor.ts";
import { hintFor, nearest, type Path, type Reason, spellingHint } from "../base/issues.ts";
import { isMapping, type Mapping, ownValue } from "../base/mapping.ts";
import { Placeholder } from "../base/secrets/placeholder.ts";

/** What a keyword holds. `schemas` is a list of them, and `named` a mapping of them. */
export type KeywordKind = "schema" | "schemas" | "named" | "number" | "boolean" | "text" | "list" | "mapping" | "any";

const BY_KIND: Readonly<Record<KeywordKind, string>> = {
  schema: "items additionalItems unevaluatedItems contains additionalProperties unevaluatedProperties propertyNames " +
    "not if then else contentSchema",
  schemas: "allOf anyOf oneOf prefixItems",
  named: "properties patternProperties dependentSchemas dependencies $defs definitions",
  number: "minimum maximum exclusiveMinimum exclusiveMaximum multipleOf minLength maxLength minItems maxItems " +
    "minContains maxContains minProperties maxProperties",
  boolean: "uniqueItems nullable deprecated readOnly writeOnly",
  text: "pattern format $ref $dynamicRef $schema $id id $anchor $dynamicAnchor",
  list: "required enum",
  mapping: "dependentRequired",
  // Apart from the first two, these only describe.
  any: "type const default title description examples example $comment contentMediaType contentEncoding " +
    "discriminator propertyOrdering enumNames markdownDescription",
};

export const KEYWORDS: ReadonlyMap<string, KeywordKind> = new Map(
  Object.entries(BY_KIND).flatMap(([kind, names]) => names.split(" ").map((name) => [name, kind as KeywordKind])),
);

export const SCHEMA_TYPES: readonly string[] = ["string", "number", "integer", "boolean", "object", "array", "null"];

/** What other languages call the types. */
const OTHER_NAMES: Readonly<Record<string, string>> = {
  str: "string",
  text: "string",
  int: "integer",
  float: "number",
  double: "number",
  bool: "boolean",
  dict: "object",
  map: "object",
  list: "array",
  none: "null",
};

export const FORMATS: readonly string[] =
  ("date time date-time duration uri uri-reference iri iri-reference uri-template url email idn-email " +
    "hostname idn-hostname ipv4 ipv6 regex uuid json-pointer json-pointer-uri-fragment relative-json-pointer " +
    // These say how a value is stored or shown, and ask nothing of it.
    "int32 int64 float double byte binary password path enum").split(" ");

export type Draft = "4" | "7" | "2020-12";

export function draftOf({ $schema }: Mapping): Draft {
  return String($schema).includes("draft-04") ? "4" : /draft-0[67]/.test(String($schema)) ? "7" : "2020-12";
}

const AFTER_DRAFT_7 = /^(?:prefixItems|dependent\w+|m\w\wContains|unevaluated\w+|\$dynamic\w+)$/;
const NOT_IN_DRAFT: Readonly<Record<Draft, (keyword: string) => boolean>> = {
  "4": (keyword) => AFTER_DRAFT_7.test(keyword) || /^(?:const|if|then|else|contains|propertyNames)$/.test(keyword),
  "7": (keyword) => AFTER_DRAFT_7.test(keyword),
  "2020-12": (keyword) => keyword === "additionalItems",
};

/** Each schema directly inside this one, with its path from there. */
export function* subschemas(schema: Mapping): Generator<[value: unknown, ...Path]> {
  for (const [keyword, value] of Object.entries(schema)) {
    const kind = KEYWORDS.get(keyword);
    if (Array.isArray(value) && (kind === "schemas" || keyword === "items")) {
      for (const [index, item] of value.entries()) yield [item, keyword, index];
    } else if (kind === "schema") yield [value, keyword];
    else if (kind === "named" && isMapping(value)) {
      for (const [name, item] of Object.entries(value)) {
        if (keyword !== "dependencies" || !Array.isArray(item)) yield [item, keyword, name];
      }
    }
  }
}

const FORMS: Readonly<Partial<Record<KeywordKind, readonly [wanted: string, fits: (value: unknown) => boolean]>>> = {
  schemas: ["a list of schemas", Array.isArray],
  named: ["a mapping from names to schemas", isMapping],
  number: ["a number", (value) => typeof value === "number"],
  boolean: ["true or false", (value) => typeof value === "boolean"],
  text: ["text", (value) => typeof value === "string"],
  list: ["a list", Array.isArray],
  mapping: ["a mapping", isMapping],
};

/** Reports each keyword that is misspelt, malformed, or would not be checked. With `asWarnings`, none is an error. */
export function checkJsonSchema(root: Mapping, cursor: Cursor, asWarnings = false): void {
  const draft = draftOf(root);
  const seen = new Set<unknown>();
  const references: [reference: string, path: Path][] = [];
  const names = new Set<unknown>();
  const depth = cursor.path.length;
  const report = (reason: Reason, ...below: Path): void =>
    asWarnings ? cursor.warnAs("invalid_value", reason, ...below) : cursor.fail("invalid_value", reason, ...below);

  function visit(schema: unknown): void {
    if (typeof schema === "boolean" || schema instanceof Placeholder || schema === undefined) return;
    if (!isMapping(schema)) {
      const meant = typeof schema === "string" ? typeMeantBy(schema) : undefined;
      return report(["Expected a schema", `Write a mapping, such as {type: ${meant ?? "string"}}`]);
    }
    if (seen.has(schema)) return;
    seen.add(schema);
    cursor.checkDepth();
    for (const [keyword, value] of Object.entries(schema)) {
      const problem = value === undefined || value instanceof Placeholder
        ? undefined
        : keywordProblem(schema, keyword, draft);
      if (problem) report(problem, keyword);
    }
    for (const key of ["$id", "id"]) names.add(schema[key]);
    for (const key of ["$anchor", "$dynamicAnchor"]) if (key in schema) names.add(`#${schema[key]}`);
    if (typeof schema.$ref === "string") references.push([schema.$ref, [...cursor.path.slice(depth), "$ref"]]);
    for (const [inner, ...path] of subschemas(schema)) cursor.below(path, () => visit(inner));
  }

  visit(root);
  const rootId = root.$id ?? root.id;
  // Below an `$id`, a reference starts elsewhere, and the validator is left to follow it.
  const hasIds = [...names].some((name) => typeof name === "string" && name[0] !== "#" && name !== rootId);
  for (const [reference, path] of hasIds ? [] : references) {
    const local = (typeof rootId === "string" ? reference.replace(rootId, "") : reference) || "#";
    if (names.has(local) || pointedAt(root, local) !== undefined) continue;
    const known = ["$defs", "definitions"].flatMap((key) =>
      Object.keys(root[key] ?? {}).map((name) => `#/${key}/${name}`)
    );
    report([
      `The schema has nothing at ${reference}`,
      "Only its own parts can be referred to",
      hintFor(reference, known),
    ], ...path);
  }
}

function pointedAt(root: Mapping, reference: string): unknown {
  if (!/^#(?:\/|$)/.test(reference)) return undefined;
  const keys = unescape(reference).split("/").slice(1).map((key) => key.replaceAll("~1", "/").replaceAll("~0", "~"));
  return keys.reduce<unknown>((value, key) => ownValue(Object(value), key), root);
}

function typeMeantBy(name: string): string | undefined {
  return ownValue(OTHER_NAMES, name.toLowerCase()) ?? nearest(name, SCHEMA_TYPES);
}

function keywordProblem(schema: Mapping, keyword: string, draft: Draft): Reason | undefined {
  const value = schema[keyword];
  const kind = KEYWORDS.get(keyword);
  if (kind === undefined) {
    if (keyword.startsWith("x-")) return undefined;
    const typo = spellingHint(keyword, KEYWORDS.keys());
    if (typo.hint) return [`Unknown keyword ${keyword}`, typo];
    const fix = `Put a field under properties. To keep a note of your own, name it x-${keyword}`;
    return [`The keyword ${keyword} cannot be checked`, fix, typo];
  }
  if (NOT_IN_DRAFT[draft](keyword)) {
    return [`${keyword} is not checked in draft ${draft}`, "Name a draft that has it in $schema, or remove it"];
  }
  const asksSomething = keyword === "type" || keyword === "const" || !/^(?:any|text)$/.test(kind) ||
    keyword === "pattern";
  if (
    draft !== "2020-12" && "$ref" in schema && asksSomething &&
    !/^(?:definitions|\$defs|deprecated|\w+Only)$/.test(keyword)
  ) {
    return [`Beside $ref, ${keyword} is not checked in draft ${draft}`, "Put both in an allOf"];
  }
  // In draft 4 and in OpenAPI, these are switches on `minimum` and `maximum`.
  const isSwitch = keyword.startsWith("exclusive") && (draft === "4" || typeof value === "boolean");
  const [wanted, fits] = FORMS[isSwitch ? "boolean" : kind] ?? [];
  if (fits && !fits(value)) {
    return [
      `Expected ${wanted}`,
      keyword === "required" ? "List the names beside properties, as required: [name]" : undefined,
    ];
  }
  if (keyword === "type") {
    const wrong = [value].flat().findIndex((name) => !SCHEMA_TYPES.includes(name as string));
    if (wrong < 0) return undefined;
    const given = [value].flat()[wrong];
    if (typeof given === "object" && given !== null) return ["Expected the name of a type", hintFor("", SCHEMA_TYPES)];
    const name = String(given);
    const meant = typeMeantBy(name);
    return [
      `Unknown type ${name}`,
      meant ? { subject: name, hint: `did you mean ${meant}?` } : hintFor(name, SCHEMA_TYPES),
    ];
  }
  if (keyword === "format" && !FORMATS.includes(value as string) && !("pattern" in schema)) {
    return [
      `The format ${value} cannot be checked`,
      "Give a pattern too, or remove it",
      spellingHint(value as string, FORMATS),
    ];
  }
  const patterns = keyword === "pattern"
    ? [value as string]
    : keyword === "patternProperties"
    ? Object.keys(value!)
    : [];
  return patterns.map(patternProblem).find(Boolean);
}

const MAX_PATTERN = 10_000;

function patternProblem(pattern: string): Reason | undefined {
  if (pattern.length > MAX_PATTERN) return [`The pattern has more than ${MAX_PATTERN} characters`, "Use an enum"];
  try {
    return void new RegExp(pattern, "u");
  } catch {
    return ["The pattern is not a regular expression", "Write it as JavaScript does with the u flag"];
  }
}
