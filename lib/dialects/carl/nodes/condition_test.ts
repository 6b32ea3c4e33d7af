import assert from "node:assert/strict";
import { parseCondition } from "./condition.ts";
import { compilePattern, findAll } from "./pattern.ts";
import { compileTemplate } from "./python.ts";

const REFERENCES = { "$memory.limit": 3, "$steps.1.result": "Yes", "$history[-1]": "Step 1" };
const holds = (source, value) => parseCondition(source).holds({ value, read: (text) => REFERENCES[text] ?? null });

Deno.test("conditions mean what they do in Python", async () => {
  const cases = [
    ["contains:a: b", "a: b c", "a:b"],
    ["contains:$5", "only $5", "only 5"],
    ["equals:True", true, "true"],
    ["equals:$steps.1.result", "Yes", "No"],
    ["equals:['a', None]", ["a", null], ["a"]],
    ["startswith:ab", "abc", "cab"],
    ["endswith:ab", "cab", "abc"],
    ["matches:(?i)^да\\b.*\\d$", "Да, 7\n", "Даже 7"],
    ["empty", " \n", "x"],
    ["nonempty", [], ""],
    ["value", [0], []],
    ["not v", {}, { a: 1 }],
    ["len(value) > 1", "ab", "😀"],
    ["1 < int(v) <= 5", " 5\n", "6"],
    ["float(v) >= 0.5 and v != '1' or v == '0'", "0", "1"],
    ["-v ** 2 == -4 and v % 3 == 1 and v // 3 == -1", -2, 2],
    ["(v + 1) * 2 == 6", 2, 3],
    ["v in ('a', 'b',) and v not in ['b']", "a", "b"],
    ["v in ('ab',)", "ab", "a"],
    ["'k' in v and v['k'][-1].n == True", { k: [0, { n: 1 }] }, {}],
    ["v.get('constructor') is None", {}, { constructor: 1 }],
    ['v.strip().lower().startswith("it\'s\\n")', " IT'S\nso", "its"],
    ["sum(v) == max(v) + min(1, abs(-4))", [1, 5], [2, 5]],
    ["v if v > 1 else False", 2, 1],
    ["v < $memory.limit and $steps.1.result.lower() == 'yes' and '1' in $history[-1]", 2, 3],
    ["v[:2] == '😀a' and v[-1:] == 'c' and v[1:2] == 'a'", "😀abc", "abc"],
    ["v[1:] == [2]", [1, 2], [2]],
    ["v.strip('.* ').startswith(('yes', 'ok'))", "** ok.", "..."],
    ["v.count('') == 3", "ab", "abcd"],
    ["int(v) == 9007199254740993", "9007199254740993", "9007199254740992"],
    ["v.id in [1, 1234567890123456789]", { id: "1234567890123456789" }, { id: "1234567890123456788" }],
    ["v > 9007199254740992 and abs(-v) % 2 == 1", 9007199254740993n, 9007199254740994n],
    ["v[0] < v[1]", ["9999999999999999", "10000000000000000"], ["10000000000000001", "10000000000000000"]],
    ["str(v * 3 + 2 ** 64) == '18473765671473774589'", 2 ** 53 - 1, 2 ** 53 - 2],
    ["-v // 10 == -900719925474100 and float(v) == 2.0 ** 53", "9007199254740993", "9007199254740993000"],
    ["str(v) == '[1]' and bool(v)", [1], [2]],
  ];
  for (const [source, yes, no] of cases) {
    assert.deepEqual([source, await holds(source, yes), await holds(source, no)], [source, true, false]);
  }
});

Deno.test("a condition that could never be tested is refused when it is parsed", () => {
  const cases = [
    ["contain:a", /did you mean contains/],
    ["approved", /no name approved/],
    ["v == true", /did you mean True/],
    ["v = 1", /stray =/],
    ["len(v", /ends too soon/],
    ["", /ends too soon/],
    ["eval('1')", /cannot call eval/],
    ["v.constructor('1')", /cannot call constructor/],
    ["matches:(", /pattern cannot be used/],
    ["not ".repeat(100_000), /more than 500 parts/],
    [`${"str([".repeat(60)}v${"])".repeat(60)}`, /more than 16 deep/],
    [`matches:${"[".repeat(1_000_000)}`, /more than 10000 characters/],
    ["int(v, 2)", /int fewer arguments/],
    ["v.startswith()", /startswith more arguments/],
  ];
  for (const [source, message] of cases) assert.throws(() => parseCondition(source), message);
});

Deno.test("a condition throws where Python would, and reaches no prototype", () => {
  for (
    const [source, value] of [
      ["int(v)", "1.5"],
      ["v > 1", "2"],
      ["1 / v", 0],
      ["v.constructor", {}],
      ["v['__proto__']", {}],
      ["v.length", []],
      ["v * 9", "a"],
    ]
  ) {
    assert.throws(() => holds(source, value), Error, source);
  }
});

Deno.test("a condition tests the result in a history entry, unless it spells out the header", async () => {
  const entry = "Step 1. Is it urgent? [TOOL: triage]\nResult: no\n";
  const holding = [
    "equals:no",
    "startswith:n",
    "value == 'no'",
    "contains:Result: no",
    "contains:[TOOL",
    "matches:^Step 1",
  ];
  for (const source of holding) assert.equal(await holds(source, entry), true, source);
  for (const source of ["contains:urgent", "'triage' in value"]) {
    assert.equal(await holds(source, entry), false, source);
  }
  const answer = "Step 2. Say yes\nor no\nHuman input (answered): no\n";
  const tests = ["contains:yes", "equals:no", "contains:(answered): no"];
  assert.deepEqual(await Promise.all(tests.map((source) => holds(source, answer))), [false, true, true]);
});

Deno.test("a chained comparison works out each operand once", () => {
  let reads = 0;
  const source = `${"0 < (".repeat(12)}$memory.n${") < 2".repeat(12)}`;
  assert.deepEqual([parseCondition(source).holds({ read: () => ++reads }), reads], [true, 1]);
});

Deno.test("patterns take Python's syntax, and findall gives groups as Python does", async () => {
  const cases = [
    ["\\w+", "привет, w_1", ["привет", "w_1"]],
    ["(?P<n>\\d)(?P=n)", "1223", ["2"]],
    ["(a)|(b)", "ab", [["a", ""], ["", "b"]]],
    ['\\"[\\w\\-]{,3}\\"', '"a-b" "abcd"', ['"a-b"']],
    ["{x}|[]$]", "{x}]$", ["{x}", "]", "$"]],
    ["(?s)\\Aa.b\\Z", "a\nb", ["a\nb"]],
    ["[^\\W\\d_]+", "да_1 café", ["да", "café"]],
    ["[\\W_]+", "да, é_", [", ", "_"]],
    ["(?m)^\\d$", "1\nx\n2", ["1", "2"]],
  ];
  for (const [pattern, text, found] of cases) {
    assert.deepEqual(await findAll(compilePattern(pattern), text), found, pattern);
  }
});

Deno.test("a pattern that would backtrack without end gives its answer, or is stopped", async () => {
  const text = "a".repeat(60);
  for (const [end, expected] of [["!", false], ["", true], ["\n", true], ["\n\n", false]]) {
    assert.equal(await holds("matches:^(\\w+)+x?(a+)+$", text + end), expected);
  }
  assert.deepEqual(await findAll(compilePattern("(a|aa)+(c)"), `${text}b ac`), [["a", "c"]]);
  await assert.rejects(holds("matches:(a+)+(?=c)", text), /still matching/);
});

Deno.test("templates fill one name, and leave filled text alone", () => {
  assert.equal(
    compileTemplate("{{{input[a][0]:.1f}}} {input[b]}", "input")({ a: [2], b: "{input} $&" }),
    "{2.0} {input} $&",
  );
  for (const template of ["{item}", "{", '{"a": {input}}', "{input.__class__}"]) {
    assert.throws(() => compileTemplate(template, "input"), /cannot fill/);
  }
});
