/** Generates authoring files, sound or with one slip, and IR files with conditions in CLIPS. */
import * as fc from "fast-check";

const { array, boolean, constant, constantFrom: oneOf, dictionary, nat, record, tuple } = fc;
const some = (fields, ...requiredKeys) => record(fields, { requiredKeys, noNullPrototype: true });

const namesOf = (...names) => fc.shuffledSubarray(names, { minLength: 1, maxLength: 5 });
const names = namesOf("a", "b", "draft", "check-2", "step_3", "v1.final", "2nd");
const VERDICTS = ["pass", "fail", "needs-work", "v1.2", "404"];
const verdict = oneOf(...VERDICTS);

const fieldOf = (type, ...defaults) =>
  fc.oneof(
    constant(type),
    some({ type: constant(type), default: oneOf(...defaults, null), route: boolean() }, "type"),
  );
const state = some(
  {
    // Stargraph's `echo` reads this one.
    message: constant("str"),
    text: fieldOf("str", "hi", "007", "a: b"),
    verdict: some({ type: constant("str"), route: constant(true), default: verdict }, "route"),
    count: fieldOf("int", 0, -3),
    rate: fieldOf("float", 0.5, 2),
    sure: fieldOf("bool", true, false),
    items: fieldOf("list", [], [1, "b"]),
    facts: fieldOf("dict", {}, { a: [1] }),
  },
  "message",
  "text",
  "verdict",
);

const template = (out, text) => record({ kind: constant("template"), template: text, out: constant(out) });
const plainNode = fc.oneof(
  record({ kind: oneOf("echo", "passthrough") }),
  template("verdict", fc.oneof(verdict, constant("{text}"))),
  template("text", fc.oneof(verdict, oneOf("{verdict}", "{{{verdict:*>6}}}", "{text}."))),
);
const asking = (kind, settings = {}, ...required) =>
  some({ kind: constant(kind), input: constant("text"), ...settings }, "kind", "input", ...required);
const anyNode = fc.oneof(
  { weight: 4, arbitrary: plainNode },
  ...["reason", "summarize", "plan"].map((kind) => asking(kind, { instructions: constant("Be brief") })),
  asking("classify", { labels: constant(VERDICTS) }, "labels"),
  asking("judge", { rubric: constant("Polite") }, "rubric"),
  asking("extract", { fields: constant({ city: "str", year: "int" }) }, "fields"),
  asking("react", { tools: oneOf(["std.calculator"], ["std.calculator@1"]), max_iters: oneOf(1, 4) }, "tools"),
  asking("code", { timeout_s: oneOf(5, 2.5) }),
  record({ kind: constant("dspy"), signature: constant("text -> reply"), module: oneOf("predict", "cot") }),
  some(
    { kind: constant("tool"), tool: constant("std.calculator"), inputs: constant({ expression: "text" }) },
    "kind",
    "tool",
  ),
  some({ kind: constant("interrupt"), prompt: constant("Go on?"), timeout: constant("PT5M") }, "kind", "prompt"),
);

function fileOf(node) {
  return names.chain((all) => {
    const target = oneOf(...all, "done");
    const byVerdict = (words) => dictionary(words, target, { minKeys: 1, maxKeys: 3, noNullPrototype: true });
    const step = node.chain((settings) => {
      const words = /judge|code/.test(settings.kind) ? oneOf("pass", "fail") : verdict;
      return tuple(constant(settings), fc.oneof(constant(undefined), target, byVerdict(words)));
    });
    const rest = some({
      id: oneOf("bot", "my-bot_2.0"),
      lm: some({ provider: constant("sglang"), model: constant("org/small"), port: constant(8000) }, "model"),
      state,
    }, "state");
    return tuple(rest, ...all.map(() => step)).map(([file, ...steps]) => ({
      ...file,
      nodes: Object.fromEntries(steps.map(([settings], at) => [all[at], settings])),
      routes: Object.fromEntries(steps.flatMap(([, route], at) => route ? [[all[at], route]] : [])),
    }));
  });
}

export const soundFile = fileOf(anyNode);
export const runnableFile = tuple(fileOf(plainNode), some({ text: verdict }, "text"));

const WRONG_VALUES = [null, "", "nowhere", "Not A Name", 7, -1.5, true, [], ["a"], {}, { a: "b" }];
const WRONG_KEYS = ["extra", "Not A Name", "9", "spec"];

function placesIn(holder) {
  return Object.entries(holder).flatMap((
    [key, value],
  ) => [[holder, key], ...value !== null && typeof value === "object" ? placesIn(value) : []]);
}

/** A sound file in which one value is replaced or removed, or one key is renamed. */
export const slippedFile = tuple(
  soundFile,
  fc.noBias(nat()),
  fc.oneof({ weight: 3, arbitrary: record({ value: oneOf(...WRONG_VALUES) }) }, some({ key: oneOf(...WRONG_KEYS) })),
).map(([sound, pick, slip]) => {
  const file = JSON.parse(JSON.stringify(sound));
  const places = placesIn(file);
  const [holder, key] = places[pick % places.length];
  if ("value" in slip) holder[key] = slip.value;
  else if (Array.isArray(holder)) holder.splice(Number(key), 1);
  else {
    if (slip.key) holder[slip.key] = holder[key];
    delete holder[key];
  }
  return { file, slip };
});

const phrase = oneOf("pass", "needs work", 'say "no"', "a\\b", "x (y | z); w", "緊急");
const words = array(phrase.map((it) => JSON.stringify(it)), { minLength: 1, maxLength: 2 }).map((all) =>
  all.join(" | ")
);
const test = (field) => words.map((choices) => `(${field} (value ${choices}))`);

/** IR in which at most one goto holds at a time, since CLIPS picks among several by its own order. */
export const clipsFile = names.chain((all) => {
  const goto = oneOf(...all).map((target) => ({ kind: "goto", target }));
  const conditionOf = (node) => {
    const after = oneOf(`(node-id (id ${node}))`, `?n <- (node-id (id ${node}))`, `(node-id (id ${node} | ${node}))`);
    const tests = fc.oneof(
      constant(""),
      test("verdict"),
      tuple(oneOf("and", "or"), test("verdict"), test("mood")).map((parts) => `(${parts.join(" ")})`),
    );
    return tuple(after, tests).map((parts) => parts.join(" ; then\n"));
  };
  const rule = (when, action) => record({ when, then: tuple(action) });
  const halt = constant({ kind: "halt", reason: "enough" });
  return record({
    nodes: tuple(...all.map(() => fc.oneof(template("verdict", phrase), template("mood", phrase)))),
    gotos: tuple(...all.map((node) => rule(conditionOf(node), goto))),
    halts: array(rule(fc.oneof(test("mood"), oneOf(...all).chain(conditionOf)), halt), { maxLength: 2 }),
  }).map(({ nodes, gotos, halts }) => ({
    ir_version: "1.0.0",
    id: "graph:clips",
    state_class: "driver:State",
    nodes: nodes.map(({ kind, ...config }, at) => ({ id: all[at], kind, config })),
    rules: [...gotos, ...halts].map((it, at) => ({ id: `r-${at}`, ...it })),
  }));
});
