/** Generates chain JSON: any that CARL 0.4 can hold, and chains that run without a model. */
import * as fc from "fast-check";

const { array, boolean, constant, constantFrom: oneOf, dictionary, integer, record, tuple } = fc;
const some = (fields, ...requiredKeys) => record(fields, { requiredKeys, noNullPrototype: true });
const mapOf = (keys, values) => dictionary(keys, values, { maxKeys: 2, noNullPrototype: true });
const few = (item, minLength = 0) => array(item, { minLength, maxLength: 2 });

const text = oneOf("Find it", "no", "007", "a: b # c", 'say "hi"\n\tand \\ wait', "Привет 👍", "{braces}", "$5");
const name = oneOf("a", "b", "query", "on");
const seconds = oneOf(0.5, 1, 30, 86_400);
const count = integer({ min: 1, max: 12 });
const reference = oneOf("$history[-1]", "$history", "$outer_context", "$memory.ns.k", "$steps.1.result", "'text'");
const references = mapOf(name, reference);
const data = oneOf(0, -1.5, 1e-7, true, "", "null", [], [1, [null]], { $set: { a: 1 } }, { 2: "b", z: {} });

const llmConfig = some({
  model: oneOf("small", "org/large:v2"),
  temperature: oneOf(0, 0.7, 2),
  max_tokens: count,
  timeout: seconds,
  token_budget_warning: count,
  execution_mode: oneOf("fast", "self_critic"),
  self_critic_evaluators: few(oneOf("llm", "mine"), 1),
  self_critic_max_revisions: oneOf(0, 1, 3),
  self_critic_instruction: text,
  self_critic_disapprove_feedback: mapOf(oneOf("llm", "*"), text),
  use_message_history: boolean(),
});
const lineSearch = some({ case_sensitive: boolean(), min_word_length: count, max_matches_per_query: count });
const strategy = oneOf("substring", "vector");
const calling = { llm_config: llmConfig, retry_max: oneOf(0, 1, 5), timeout: seconds };
const server = some({
  server_name: text,
  transport: oneOf("stdio", "http", "sse"),
  command: constant("node"),
  args: few(text),
  url: constant("https://tools.example.com/mcp"),
  headers: mapOf(constant("X-Team"), text),
}, "server_name");
const nesting = {
  input_mapping: references,
  output_memory_key: name,
  output_namespace: name,
  propagate_failure: boolean(),
  inherit_tools: boolean(),
  timeout: seconds,
};
const toolName = oneOf("echo", "first");
const objectSchema = constant({ type: "object", properties: { a: { type: "integer" } } });

/** By type, the `step_config` of each step that runs here. `next` is a later step. */
const configs = (next) => ({
  tool: some({
    tool_name: toolName,
    tool_description: text,
    parameters: few(some({
      name,
      type: oneOf("string", "int", "float", "bool", "list", "dict"),
      description: text,
      required: boolean(),
      default: data,
    }, "name")),
    input_mapping: references,
    output_key: name,
    timeout: seconds,
    retry_on_error: boolean(),
    error_recovery: some({ retry_max: count, retry_delay: seconds, on_timeout: toolName, on_exception: toolName }),
    allowed_tool_tags: few(name),
  }, "tool_name"),
  mcp: some(
    { server, tool_name: name, arguments: mapOf(name, data), argument_mapping: references, timeout: seconds },
    "server",
    "tool_name",
  ),
  memory: some(
    {
      operation: oneOf("read", "write", "append", "delete", "list"),
      memory_key: text,
      value_source: reference,
      default_value: data,
      namespace: name,
    },
    "operation",
    "memory_key",
  ),
  transform: some({
    transform_type: oneOf("extract", "format", "aggregate", "filter", "map"),
    input_key: reference,
    output_format: oneOf("{input}!", "{{{input[a]}}}"),
    expression: oneOf("\\d+", "(?i)(?P<word>\\w+)$"),
    map_template: constant("- {item}"),
  }, "transform_type"),
  conditional: some({
    branches: few(
      some(
        { condition: oneOf("empty", "contains:a b", "len(v) > 2"), next_step: constant(next) },
        "condition",
        "next_step",
      ),
    ),
    default_step: constant(next),
    condition_context_key: reference,
  }, "branches"),
  structured_output: some({
    input_source: reference,
    output_schema: objectSchema,
    schema_name: text,
    instruction: text,
    strict_json: boolean(),
  }, "output_schema"),
  agent_handoff: some(nesting),
  supervisor: some({
    ...nesting,
    routing_prompt: text,
    task_source: reference,
    fallback_agent: name,
    llm_config: llmConfig,
  }, "routing_prompt"),
  human_input: some({
    prompt: text,
    timeout: seconds,
    min_length: count,
    max_length: oneOf(12, 4096, 65_536),
    sensitive: boolean(),
    output_memory_key: name,
  }, "output_memory_key"),
});

/** A `step_config` for each type that only CARL runs. CARL fills in the rest when it saves. */
export const CARL_ONLY = {
  agent: { goal: "Find it", tools: ["echo"], max_iterations: 3 },
  agent_skill: { skill: { name: "pdf" }, task: "Read it" },
  code: {
    source: "$history[-1]",
    runtime_profile: "small",
    input_schema: { type: "object" },
    output_schema: { type: "string" },
  },
  command: { command: ["ls", "-l"], env: { LANG: "C" } },
  command_plan: { instruction: "List them", capability_ids: ["list"] },
  debate: { roles: ["for", "against"], judge_prompt: "Who won?", role_llm_configs: { for: { temperature: 1 } } },
  evaluation: { evaluates_step: 1, criteria: ["min_words:3"], on_fail: "abort" },
  map: { items_source: "$outer_context", tool_name: "echo" },
  mcp_resource: { server: { server_name: "docs" }, resource_uri: "docs://index" },
  parallel_sampling: { n_samples: 3, aggregation: "best_of_n" },
  shell_session: { commands: ["cd /tmp", "ls"] },
  tool_discovery: { source: { module: "my.tools" } },
  wait: { condition: { type: "any_of", conditions: [{ type: "after", seconds: 2 }, { type: "event", name: "paid" }] } },
};

const llmStep = some({
  aim: text,
  stage_action: text,
  reasoning_questions: text,
  example_reasoning: text,
  step_context_queries: few(
    fc.oneof(text, some({ query: text, search_strategy: strategy, search_config: lineSearch }, "query")),
  ),
  ...calling,
}, "aim");

function anyStep(number, earlier, next) {
  const typed = (step_type, step_config) => {
    const inline = {
      tool: { timeout: seconds },
      mcp: { timeout: seconds },
      structured_output: calling,
      command_plan: { llm_config: llmConfig },
    };
    return some({ step_type: constant(step_type), step_config, ...inline[step_type] }, "step_type", "step_config");
  };
  const own = next === undefined ? llmStep : fc.oneof(
    llmStep,
    ...Object.entries(configs(next)).map(([type, config]) => typed(type, config)),
    {
      weight: 3,
      arbitrary: fc.oneof(...Object.entries(CARL_ONLY).map(([type, config]) => typed(type, constant(config)))),
    },
  );
  const common = some({
    title: text,
    dependencies: fc.shuffledSubarray(earlier),
    triggered_by: few(name),
    checkpoint: boolean(),
    checkpoint_name: text,
    replan_enabled: boolean(),
  }, "title");
  const loop = some(
    {
      loop_back_to: oneOf(...earlier, number),
      loop_config: some({ condition_key: reference, max_iterations: count, negate_condition: boolean() }),
    },
    "loop_back_to",
    "loop_config",
  );
  return tuple(common, own, fc.oneof(constant({}), loop)).map((parts) => Object.assign({ number }, ...parts));
}

const chainTool = {
  name: "inner",
  description: "Echoes",
  chain_snapshot: {
    format_version: 9,
    steps: [{ number: 1, title: "Echo", step_type: "tool", step_config: { tool_name: "echo", timeout: 2.5 } }],
  },
  input_schema: { type: "object" },
  output_schema: { type: "string" },
  output_reference: "$history[-1]",
  allowed_tools: ["echo"],
};

export const anyChain = fc.uniqueArray(integer({ min: 0, max: 40 }), { minLength: 1, maxLength: 6 }).chain(
  (unsorted) => {
    const numbers = unsorted.toSorted((a, b) => a - b);
    const steps = tuple(...numbers.map((number, at) => anyStep(number, numbers.slice(0, at), numbers[at + 1])));
    return some({
      steps: steps.map((all) => unsorted.map((number) => all[numbers.indexOf(number)])),
      max_workers: oneOf(1, 3, 8, "auto"),
      timeout: seconds,
      metadata: mapOf(name, data),
      enable_progress: boolean(),
      trace_name: text,
      session_id: text,
      default_llm_config: llmConfig,
      search_config: some({
        strategy,
        substring_config: lineSearch,
        vector_config: mapOf(name, data),
        embedding_model: text,
      }),
      replan_policy: some({ enabled: boolean() }, "enabled"),
      chain_tools: oneOf([], [chainTool]),
    }, "steps");
  },
);

export const INPUTS = [
  '  Tea is 3, cake is 12.50\nIt\'s "fine"\n',
  '{"city": "Oslo", "n": 4, "rate": 0.00002, "tags": ["a", "it\'s\\u0001"], "ok": false}',
  '[3, 1.5, "x", null, [2]]',
  "42",
  "",
].map((outer_context) => ({ outer_context, user: { id: 7 }, memory: { given: { word: "rain", list: [1] } } }));

/** Other conditions see only the result of a history entry here, which is a difference on purpose. */
const HEADER_CONDITIONS = ["startswith:Step", "contains:[TOOL", "contains:Result: [", "'Step 1.' in value"];
const CONDITIONS = [
  ...[
    "empty",
    "nonempty",
    "contains:a",
    "contains:True",
    "equals:42",
    "startswith:Step",
    "endswith:]",
    "matches:\\d\\d",
  ],
  ...["len(str(v)) > 20", "'a' in str(value).lower()", "not value", "v == '42' or v == [1]", "len(str(v)) % 2 == 0"],
];

/** A step that cannot fail, and reads only `earlier` steps. Steps that run `together` keep to their own namespaces. */
function plainStep(number, earlier, together) {
  const short = [
    ...[
      "$outer_context",
      "'a b'",
      '"7"',
      "$memory.given.word",
      "$memory.given.list",
      "$memory.none",
      "user",
      "$metadata.user.id",
    ],
    ...earlier.flatMap((other) => [`$steps.${other}.result_data`, `$metadata.step_${other}`, `$steps.${other}.title`]),
  ];
  const source = oneOf(
    ...short,
    "$history[-1]",
    "$history[0]",
    "$memory.k",
    "$memory.notes.log",
    ...earlier.slice(-2).flatMap((
      other,
    ) => [`$steps.${other}.result`, `$steps.${other}.result_data.0`, `$steps.${other}.result_data.items.0.name`]),
  );
  const read = together ? oneOf(...short, "$history[-1]") : source;
  const typed = (step_type, config) => config.map((step_config) => ({ step_type, step_config }));
  const place = (namespace, key) => ({
    namespace: constant(together ? `own${number}` : namespace),
    memory_key: constant(key),
  });
  const memory = (operation, at, value) =>
    typed(
      "memory",
      some(
        { operation, ...at, value_source: fc.oneof(value, constant("plain words")), default_value: data },
        "operation",
        "namespace",
        "memory_key",
      ),
    );
  const transform = (type, key, ...values) =>
    typed(
      "transform",
      some({ transform_type: constant(type), input_key: read, [key]: oneOf(...values) }, "transform_type", "input_key"),
    );
  const patterns = ["\\d+", "(\\w+) \\w+", "(?i)^[a-c]", "(?m)\\w+$", "\\b[A-Z]\\w*", "a|(e)", "x*"];
  return fc.oneof(
    typed("tool", some({ tool_name: oneOf("echo", "words", "order"), input_mapping: mapOf(name, read) }, "tool_name")),
    typed(
      "tool",
      record({
        tool_name: constant("echo"),
        input_mapping: record({
          a: oneOf(
            "'12'",
            "' 7 '",
            "'1.5'",
            "'yes'",
            "'[1, 2]'",
            "'{\"b\": 1}'",
            "$memory.given.list",
          ),
        }),
        parameters: oneOf("int", "bool", "list", "dict").map((type) => [{ name: "a", type }]),
      }),
    ),
    typed("tool", constant({ tool_name: "fail", error_recovery: { retry_max: 1, on_exception: "words" } })),
    memory(oneOf("write", "read", "list"), place("default", "k"), read),
    // CARL appends in place, so a list that was read back could come to hold itself.
    memory(oneOf("append", "read"), place("notes", "log"), oneOf("$outer_context", "$history[-1]", "user")),
    transform("extract", "expression", ...patterns),
    transform("filter", "expression", ...patterns),
    transform("format", "output_format", "<{input}>", "{{{input}}} {input}"),
    transform("map", "map_template", "- {item}"),
    transform("aggregate", "expression", "unused"),
  );
}

/** The shapes that a stretch of a chain can take. Each gives its steps, from the first free number. */
const STRETCHES = {
  single: (at, earlier) => [plainStep(at, earlier)],
  parallel: (at, earlier) => [
    ...[0, 1, 2].map((offset) => after(plainStep(at + offset, earlier, true), at - 1)),
    after(plainStep(at + 3, [...earlier, at, at + 2]), at + 2, at, at + 1),
  ],
  branching: (at, earlier) => [
    record({
      step_type: constant("conditional"),
      step_config: oneOf("$history[-1]", "$outer_context", "$memory.given.list", "$metadata.user.id").chain((key) => {
        const condition = oneOf(...key === "$history[-1]" ? HEADER_CONDITIONS : CONDITIONS);
        return record({
          branches: few(record({ condition, next_step: oneOf(at + 1, at + 3) }), 1),
          condition_context_key: constant(key),
        });
      }),
    }).map((step) => {
      // Both branches must be targets, or one would be a plain dependent.
      step.step_config.default_step = 2 * at + 4 - step.step_config.branches[0].next_step;
      return step;
    }),
    plainStep(at + 1, earlier),
    plainStep(at + 2, [...earlier, at + 1]),
    after(plainStep(at + 3, earlier), at),
    after(plainStep(at + 4, [at, at + 2, at + 3]), at + 2, at + 3),
  ],
  loop: (at, earlier) => [
    plainStep(at, earlier),
    tuple(
      plainStep(at + 1, [...earlier, at]),
      some({
        condition_key: oneOf("", "$outer_context", "$memory.k", `$steps.${at + 1}.result_data`),
        max_iterations: oneOf(1, 3),
        negate_condition: boolean(),
      }, "max_iterations"),
      oneOf(at, at + 1),
    ).map(([step, loop_config, loop_back_to]) => ({ ...step, loop_back_to, loop_config })),
  ],
};

function after(step, ...dependencies) {
  return step.map((fields) => ({ ...fields, dependencies: dependencies.filter((number) => number > 0) }));
}

const question = { step_type: "human_input", step_config: { prompt: "Go on?", output_memory_key: "said" } };

/** Stretches in a row. The first step may ask a person, and is read through the history alone. */
export const runnableChain = array(oneOf(...Object.keys(STRETCHES)), { minLength: 1, maxLength: 4 }).chain((shapes) => {
  const steps = [fc.oneof(plainStep(1, []), constant(question))];
  for (const shape of shapes) {
    const earlier = Array.from(steps.keys(), (index) => index + 1).slice(1).slice(-3);
    steps.push(...STRETCHES[shape](steps.length + 1, earlier));
  }
  return record({
    max_workers: oneOf(1, 3, "auto"),
    steps: tuple(...steps).map((all) =>
      all.map((step, index) => ({
        number: index + 1,
        title: `Do ${index + 1}`,
        dependencies: index > 0 ? [index] : [],
        ...step,
      }))
    ),
  });
});

/** A chain that hands its work to another, and keeps what comes back in its memory. */
export const nestingChain = tuple(
  plainStep(1, []),
  oneOf("$memory.input.a", "$memory.given.word", "$history", "$steps.1.result_data"),
  some({
    input_mapping: mapOf(oneOf("a", "given.word"), oneOf("$outer_context", "$memory.given.list", "'a b'")),
    output_memory_key: name,
    output_namespace: name,
  }, "output_memory_key"),
).map(([first, input_key, step_config]) => {
  const wrap = {
    step_type: "transform",
    step_config: { transform_type: "format", input_key, output_format: "<{input}>" },
  };
  const steps = [{ number: 1, title: "Work", ...first }, { number: 2, title: "Wrap", dependencies: [1], ...wrap }];
  return { steps: [{ number: 1, title: "Hand on", step_type: "agent_handoff", step_config, sub_chain: { steps } }] };
});
