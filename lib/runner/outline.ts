/** Tells whether a graph is still the one that a run was paused on. */
import { createHash } from "node:crypto";
import { isDeepStrictEqual } from "node:util";
import { origins } from "../../serializers/bundled/origins.ts";
import { deepClone } from "../base/frozen.ts";
import { formatPath, issueOf, type Path, throwIfAny } from "../base/issues.ts";
import { isBlottedCopy } from "../base/secrets/scanner.ts";
import { END } from "../base/types.ts";
import { type Difference, differences } from "../codec/compare.ts";
import { outlineOf } from "../codec/save.ts";
import type { AnyFunction } from "../codec/serializer.ts";
import type { Graph } from "../graph/graph.ts";
import type { Run, Step } from "../graph/step.ts";
import { everyNode, Wiring } from "../graph/wiring.ts";
import type { RunResult } from "./options.ts";

type Outline = NonNullable<RunResult["outline"]>;

/** The graph's settings, with each function as its name and a digest of its code. */
export function outlineGraph(graph: Graph): Outline {
  return outlineOf(graph, describeLive).document as Outline;
}

const FUNCTION = /^(function .*) #(~?[\w-]{12}|unknown)$/s;
const TOKEN = /\/\/.*|\/\*[^]*?\*\/|(["'`])(?:\\[^]|(?!\1)[^\\])*\1|[\p{ID_Continue}$]+|[^\s;]/gu;
// Bundled source rewrites some functions. A wrapped call is unwrapped here. Any other is compared by name alone.
const WRAPPED_CALL = /\$graphkeep\.plain\(([^()]*)\)/g;
const OWN_NAME = /^((?:async\s+)?function\b\s*\*?)[^(]*/;
const REWRITTEN = /\$(?:graphkeep|arguments|importMeta)|^class\b|^(?:async\s*)?\*?\s*\[?""/;

/** A hash that is the same for texts that differ only in comments, spacing, quotes, semicolons and trailing commas. */
function digestOf(source: string): string {
  const text = source.replace(WRAPPED_CALL, "$1").replace(OWN_NAME, "$1");
  if (REWRITTEN.test(text)) return "unknown";
  const tokens = (text.match(TOKEN) ?? []).filter((token) => !/^\/[/*]/.test(token));
  const code = tokens.map((token, index) => {
    if (token === "," && /^[)\]}]$/.test(tokens[index + 1]!)) return "";
    return `${token.length > 1 && token[0] === "'" ? `"${token.slice(1, -1)}"` : token} `;
  });
  const normalized = code.join("").replace(/\( (\S+) \) = > /g, "$1 = > ");
  return createHash("sha256").update(normalized).digest("base64url").slice(0, 12);
}

/**
 * Removes the digests that are not to be compared: all of them, or those of functions that have none on one side.
 * A `~` marks a source that was laid out afresh when it was saved, which compares only with another such.
 */
function withoutDigests(outlines: [Outline, Outline], all: boolean): [Outline, Outline] {
  const unknown = new Set<string>();
  const [before, after] = outlines.map((outline) => {
    const formatted = new Set<string>();
    deepClone(outline, (text) => {
      const [, name, digest] = FUNCTION.exec(text) ?? [];
      if (digest === "unknown") unknown.add(name!);
      else if (digest?.startsWith("~")) formatted.add(name!);
      return text;
    });
    return formatted;
  });
  for (const name of [...before!, ...after!]) if (before!.has(name) !== after!.has(name)) unknown.add(name);
  return deepClone(
    outlines,
    (text) => text.replace(FUNCTION, (whole, name) => all || unknown.has(name) ? name : whole),
  );
}

const VERBS = { added: "was added", removed: "was removed", changed: "has changed", reordered: "has moved" };

/**
 * Gives the run as it is to go on with this graph, or throws with each setting that has changed since `before`.
 * After a failure a function's code may differ, so that it can be mended.
 */
export function fitToGraph(run: RunResult, before: Outline, graph: Graph): RunResult {
  const { document, catalog } = outlineOf(graph, describeLive);
  const found = differences(...withoutDigests([before, document as Outline], run.status === "failed"), catalog)
    // A saved outline has lost whatever looks like a secret.
    .filter(({ kind, before, after }) => kind !== "changed" || !isBlottedCopy(before, after));
  if (found.length === 0) return run;
  const wiring = new Wiring(graph);
  const allowed = inheritedDenialEdges(wiring);
  const isOldDefault = oldDefaultTest(wiring);
  const changes = found.filter((change) => {
    const { kind, path, after } = change;
    // A live schema's default may be made anew each time, as an id or a date is.
    if (kind === "changed" && path.includes("$code") && path.includes("default", path.indexOf("$code"))) return false;
    return !isOldDefault(change) && (kind !== "added" || !isDeepStrictEqual(after, allowed.get(formatPath(path))));
  });
  throwIfAny(changes.map(({ kind, path, subject }) => {
    const problem = `This setting${subject ? ` (${subject})` : ""} ${VERBS[kind]} since the run began`;
    const setting = path.includes("$code") ? path.slice(0, path.indexOf("$code")) : path;
    return issueOf("invalid_value", setting, [problem, "Resume on the graph as it was, or start a new run"]);
  }));
  return renumberEdges(run, wiring, new Set(found.map(({ path }) => formatPath(path))));
}

/** Outlines leave defaults out, so one that release 0.1.0 made differs wherever a default has changed since. */
function oldDefaultTest(top: Wiring): (change: Difference) => boolean {
  const nodes = [...everyNode(top.nodes.values())];
  const byPath = <T extends { path: Path }>(all: readonly T[]) => new Map(all.map((it) => [formatPath(it.path), it]));
  const [nodeAt, graphAt] = [byPath(nodes), byPath([top, ...nodes.flatMap(({ graphs }) => graphs)])];
  return ({ kind, path, before, after }) => {
    const [holder, key] = [formatPath(path.slice(0, -1)), path.at(-1)];
    const [node, graph] = [nodeAt.get(holder), graphAt.get(holder)];
    // A loop's budget used to raise its node's.
    if (graph && key === "mode") return kind !== "changed" && (after === "autonomous" || !graph.isUnwired);
    if (kind === "removed") return key === "max_iterations" && before === node?.loop?.maxIterations;
    if (kind !== "added") return false;
    if (key === "timeout") return after === 300 && node?.type.gate?.timeout !== undefined;
    return key === "max_iterations" && after === 10 && node !== undefined;
  };
}

/**
 * By path, the edges that end the run on a no to a type that inherits `deniedWhen`. Release 0.1.0 did not add them when
 * it loaded a file, so its paused runs lack them. They are safe to gain: they only stop what a person has refused.
 */
function inheritedDenialEdges(wiring: Wiring): Map<string, object> {
  const nodes = [...everyNode(wiring.nodes.values())].filter(({ type }) => type.parent?.deniedWhen);
  return new Map(nodes.flatMap((node) => {
    const edge = { from: node.name, to: END, label: "denied", condition: node.type.deniedWhen };
    return node.edges.map((_, index) => [formatPath(node.pathOfEdge(index)), edge] as const);
  }));
}

/** Steps name edges by index, so an added edge shifts those after it. */
function renumberEdges<R extends Run>(run: R, wiring: Wiring, added: ReadonlySet<string>): R {
  const indexes = [...wiring.graph.edges.keys()].filter((at) => !added.has(formatPath([...wiring.path, "edges", at])));
  const renumber = (step: Step): Step => {
    const [inner] = wiring.nodes.get(step.node)?.graphs ?? [];
    const next = step.next.map((route) => route.edge === undefined ? route : { ...route, edge: indexes[route.edge]! });
    return { ...step, next, ...inner && step.runs && { runs: step.runs.map((it) => renumberEdges(it, inner, added)) } };
  };
  return { ...run, steps: run.steps.map(renumber), unfinished: run.unfinished.map(renumber) };
}

/** A function by its name and a digest of its code, and a schema by its JSON Schema where it can give one. */
function describeLive(live: object): unknown {
  type Standard = { vendor: string; jsonSchema?: { input(options: object): unknown } };
  const standard = (live as { "~standard"?: Standard })["~standard"];
  if (standard === undefined) {
    const digest = digestOf(Function.prototype.toString.call(live));
    return `function ${(live as AnyFunction).name} #${
      digest !== "unknown" && origins.formatted.has(live) ? "~" : ""
    }${digest}`;
  }
  try {
    const options = { target: "draft-2020-12", libraryOptions: { unrepresentable: "any" } };
    return JSON.parse(JSON.stringify(standard.jsonSchema!.input(options)));
  } catch {
    return `a ${standard.vendor} schema`;
  }
}
