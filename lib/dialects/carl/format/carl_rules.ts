/** Where CARL's loader is stricter than ours. */
import { isEmpty, isMapping, type Mapping, mappingOf } from "../../../base/mapping.ts";
import { rawNumber } from "./data.ts";

const MAX_PROMPT_CHARS = 8192;
const MAX_ANSWER_CHARS = 65_536;
/** What CARL takes an absent `max_length` for. */
const USUAL_ANSWER_CHARS = 4096;

/** Each setting of a written step that runs here and that CARL does not load, with the reason. */
export function* refusedByCarl({ step_type, step_config }: Mapping): Generator<[key: string, problem: string]> {
  const config = step_config as Mapping;
  if (step_type === "structured_output" && !isEmpty(config.input_mapping) && config.input_source !== "$history[-1]") {
    yield ["input_source", "it takes input_source or input_mapping, not both"];
  }
  if (step_type !== "human_input") return;
  const { prompt, min_length, max_length = USUAL_ANSWER_CHARS, output_memory_key } = config;
  if (typeof prompt === "string" && (prompt.trim() === "" || [...prompt].length > MAX_PROMPT_CHARS)) {
    yield ["prompt", `a prompt needs 1 to ${MAX_PROMPT_CHARS} characters`];
  }
  if (Number(max_length) > MAX_ANSWER_CHARS || Number(min_length) > Number(max_length)) {
    yield ["max_length", `it needs a max_length from min_length to ${MAX_ANSWER_CHARS}`];
  }
  if (output_memory_key === "") yield ["output_memory_key", "it takes null for no key"];
}

const FLOAT_KEY = /^(\w*timeout(_seconds)?|temperature|retry_delay|seconds|cpu_limit)$/;
const FREE_DATA_KEY = /^(metadata|arguments|default|default_value|\w+_schema)$/;

/**
 * Spells the whole numbers of CARL's float settings as Python does, such as `30.0`. A chain tool's `snapshot_sha256`
 * is taken over that spelling, which parsing has lost. A chain's own `timeout` has no declared type, and stays as is.
 */
export function withCarlFloats(value: unknown): unknown {
  if (Array.isArray(value)) return value.map(withCarlFloats);
  if (!isMapping(value)) return value;
  return mappingOf(Object.keys(value), (key) => {
    const part = value[key];
    if (Number.isSafeInteger(part) && FLOAT_KEY.test(key) && !("steps" in value)) return rawNumber(`${part}.0`);
    return FREE_DATA_KEY.test(key) ? part : withCarlFloats(part);
  });
}
