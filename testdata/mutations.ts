/** Seeded mutations of valid files: of their text, and of their structure. */
import { dump, load } from "js-yaml";
import { SCAFFOLDS } from "../lib/dialects/stargraph/scaffolds/mod.ts";
import { standardTools } from "../lib/tools/mod.ts";

const read = (name) => Deno.readTextFileSync(new URL(name, import.meta.url));
const inFolder = (name) =>
  [...Deno.readDirSync(new URL(name, import.meta.url))].map((entry) => entry.name).sort().map((file) => name + file);

const chains = inFolder("chains/");
const templates = Object.values(SCAFFOLDS).flatMap(({ files }) => Object.entries(files));

export const seedTexts = {
  native: ["formats/version-1.yaml", "formats/version-2.yaml", "formats/version-2.json", "chains/every_field.yaml"].map(
    read,
  ),
  authoring: [
    ...templates.filter(([name]) => name.endsWith(".yaml")).map(([, text]) => text),
    ...Array(3).fill(read("authoring/gate.ir.yaml")),
  ],
  chain: chains.filter((name) => /(format_\d+|every_field)\.json$/.test(name)).map(read),
  result: [...inFolder("results/").filter((name) => name.includes("result")), "chains/run_record.json"].map(read),
};
const named = [...seedTexts.native, ...seedTexts.chain].flatMap((
  text,
) => [...text.matchAll(/(?:tool_name|tool|on_timeout|on_exception)"?: "?([\w.]+)/g)]);
seedTexts.tools = { ...standardTools(), ...Object.fromEntries(named.map(([, name]) => [name, () => "found"])) };

const PIECES = [
  ..."{ } [ ] : , - ? # & * ! | > ' \" \\ % @ ` ~ <<: --- ... *a &a {{ }} {a} {a!r:>9} {0} $ $history[-1] $steps.1.x $memory. contains: matches:( -> 010 1e999 -0"
    .split(" "),
  ...["\n", "\r\n", "\t", "  ", "\0", "\u2028", "\ud800", "é"],
];

const VALUES = [
  ...[
    null,
    true,
    0,
    -1,
    1,
    2,
    1.5,
    1e21,
    "",
    "a",
    "yes",
    "__end__",
    "done",
    "constructor",
    "__proto__",
    "a:b",
    "{",
    "(",
    "$",
  ],
  ...[[], [null], [[]], ["a"], [1], [{}], {}, { a: null }, { toString: 1 }, { name: "a" }, { type: "ref" }, {
    ref: "a:b",
  }, { kind: "x" }],
  ...["$secret", "$runtime", "$code", "$date", "$map", "$entries", "$undefined", "$$set"].flatMap((
    key,
  ) => [{ [key]: "a" }, { [key]: [] }]),
];

const KEYS = [
  "type",
  "name",
  "kind",
  "version",
  "graph",
  "nodes",
  "steps",
  "code",
  "state",
  "config",
  "2",
  "constructor",
  "__proto__",
];

export function* mutations(texts, { seed, count }) {
  const below = (limit) => Math.floor((seed = Math.imul(seed, 1664525) + 1013904223 >>> 0) / 2 ** 32 * limit);
  const any = (items) => items[below(items.length)];

  function ofText(text) {
    const lines = text.split("\n");
    const [at, line] = [below(text.length), below(lines.length)];
    return any([
      () => text.slice(0, at) + any(PIECES) + text.slice(at),
      () => text.slice(0, at) + text.slice(at + 1 + below(8)),
      () => text.slice(0, at),
      () => lines.toSpliced(line, 1).join("\n"),
      () => lines.toSpliced(line, 0, any(lines)).join("\n"),
    ])();
  }

  function ofStructure(root) {
    const places = [];
    const collect = (holder) => {
      for (const [key, value] of Object.entries(holder)) {
        places.push([holder, key]);
        if (typeof value === "object" && value !== null) collect(value);
      }
    };
    collect(root);
    const [holder, key] = any(places);
    const [other, otherKey] = any(places);
    const put = (name, value) =>
      Object.defineProperty(holder, name, { value: structuredClone(value), enumerable: true, configurable: true });
    any([
      () => put(key, any(VALUES)),
      () => put(key, any(VALUES)),
      () => put(key, other[otherKey]),
      () => put(key, typeof holder[key] === "string" ? ofText(holder[key]) : [holder[key]]),
      () => Array.isArray(holder) ? holder.splice(key, 1) : delete holder[key],
      () =>
        Array.isArray(holder)
          ? holder.push(structuredClone(holder[key]))
          : put(any([...KEYS, otherKey]), any([...VALUES, other[otherKey]])),
    ])();
    return root;
  }

  const trees = texts.map((text) => JSON.stringify(load(text)));
  for (let made = 0; made < count; made++) {
    if (below(3) === 0) yield ofText(any(texts));
    else {
      const tree = ofStructure(JSON.parse(any(trees)));
      if (below(3) === 0 && Object.keys(tree).length > 0) ofStructure(tree);
      yield below(2) === 0 ? JSON.stringify(tree) : dump(tree);
    }
  }
}
