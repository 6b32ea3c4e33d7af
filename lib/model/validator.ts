/** Checks values against a JSON Schema, in bounded time. */
import type { OutputUnit } from "@cfworker/json-schema";
import { isMapping, type Mapping } from "../base/mapping.ts";
import { linearPattern, withMatchLimit } from "../base/pattern.ts";
import type { JsonSchema } from "../base/types.ts";
import { type Draft, draftOf, subschemas } from "../settings/schema_keywords.ts";

/** Gives what is wrong with a value. `size` is about how many values it has. */
export type Validate = (value: unknown, size: number) => Promise<OutputUnit[]>;

const PATTERN_FORMAT = "graphkeep-pattern-";

/** The library interprets a schema. Those that compile one would run code built from a file's content. */
export async function compile(original: JsonSchema): Promise<Validate> {
  const { Validator, format: formats } = await import("@cfworker/json-schema");
  // Both the library and this function write on the schema.
  const schema: Mapping = JSON.parse(JSON.stringify(original));
  const draft = draftOf(schema);
  const all = [schema];
  for (const each of all) for (const [inner] of subschemas(each)) if (isMapping(inner)) all.push(inner);

  // A format is the library's only way to take another matcher.
  const matchers: Record<string, (text: string) => boolean> = { URL: isWebUrl };
  const names = new Map<string, string | undefined>();
  for (const each of all) {
    fromOpenApi(each, draft);
    // The library's own check of this format backtracks on any long host name that it refuses.
    if (each.format === "url") each.format = "URL";
    const { pattern } = each;
    if (typeof pattern !== "string") continue;
    if (!names.has(pattern)) {
      // Compiling takes time too.
      const linear = names.size < MAX_LINEAR_PATTERNS ? await linearPattern(new RegExp(pattern, "u")) : undefined;
      if (linear) matchers[PATTERN_FORMAT + names.size] = (text) => linear.test(text);
      names.set(pattern, linear && PATTERN_FORMAT + names.size);
    }
    const format = names.get(pattern);
    if (format === undefined) continue;
    delete each.pattern;
    if ("format" in each) each.allOf = [...each.allOf as unknown[] ?? [], { format }];
    else each.format = format;
  }

  const validator = new Validator(schema, draft, false);
  return async (value, size) => {
    const validate = (): OutputUnit[] => (Object.assign(formats, matchers), validator.validate(value).errors);
    // References that double, lookaheads and `uniqueItems` all take more than linear time.
    return (await withMatchLimit(validate, "The schema", size)).map((unit) =>
      unit.error.includes(PATTERN_FORMAT) ? { ...unit, error: "String does not match pattern." } : unit
    );
  };
}

const MAX_LINEAR_PATTERNS = 200;

function isWebUrl(text: string): boolean {
  return /^(?:https?|ftp):\/\/[^\s/]\S*$/i.test(text) && URL.canParse(text);
}

/** Respells what OpenAPI says in ways of its own. */
function fromOpenApi(schema: Mapping, draft: Draft): void {
  if (schema.nullable === true && schema.type !== undefined) schema.type = [schema.type, "null"].flat();
  if (schema.nullable === true && Array.isArray(schema.enum)) schema.enum.push(null);
  for (const [key, bound] of [["exclusiveMinimum", "minimum"], ["exclusiveMaximum", "maximum"]] as const) {
    if (draft !== "4" && typeof schema[key] === "boolean") schema[key] = schema[key] ? schema[bound] : undefined;
  }
}
