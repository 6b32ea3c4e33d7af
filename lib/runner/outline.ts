/** Tells whether a graph is still the one that a run was paused on. */
import { createHash } from "node:crypto";
import { deepClone } from "../base/frozen.ts";
import { explain, type Issue, type Reason, throwIfAny } from "../base/issues.ts";
import { differences } from "../codec/compare.ts";
import { outlineOf } from "../codec/save.ts";
import type { AnyFunction } from "../codec/serializer.ts";
import type { Graph } from "../graph/graph.ts";
import type { RunResult } from "./options.ts";

type Outline = NonNullable<RunResult["outline"]>;

/** The graph's settings, with each function as its name and a digest of its code. */
export function outline(graph: Graph): Outline {
  return outlineOf(graph, describeLive).document as Outline;
}

const FUNCTION = /^(function .*) #([\w-]{12}|unknown)$/s;
const TOKEN = /\/\/.*|\/\*[^]*?\*\/|(["'`])(?:\\[^]|(?!\1)[^\\])*\1|[\p{ID_Continue}$]+|[^\s;]/gu;
// Bundled source rewrites a few kinds of function. The usual one is undone, and the others keep only their names.
const WRAPPED_CALL = /\$graphkeep\.plain\(([^()]*)\)/g;
const OWN_NAME = /^((?:async\s+)?function\b\s*\*?)[^(]*/;
const REWRITTEN = /\$(?:graphkeep|arguments|importMeta)|^class\b|^(?:async\s*)?\*?\s*\[?""/;

/** The same for texts that differ only in comments, spacing, quotes, semicolons and trailing commas. */
function digestOf(source: string): string {
  const text = source.replace(WRAPPED_CALL, "$1").replace(OWN_NAME, "$1");
  if (REWRITTEN.test(text)) return "unknown";
  const tokens = (text.match(TOKEN) ?? []).filter((token) => !/^\/[/*]/.test(token));
  const code = tokens.map((token, index) => {
    if (token === "," && /^[)\]}]$/.test(tokens[index + 1]!)) return "";
    return `${token.length > 1 && token[0] === "'" ? `"${token.slice(1, -1)}"` : token} `;
  });
  return createHash("sha256").update(code.join("").replace(/\( (\S+) \) = > /g, "$1 = > ")).digest("base64url").slice(
    0,
    12,
  );
}

/** Both outlines, less the digests that are not to be compared. */
function comparable(outlines: [Outline, Outline], mayMend: boolean): [Outline, Outline] {
  const unknown = new Set<string>();
  deepClone(outlines, (text) => {
    const [, name, digest] = FUNCTION.exec(text) ?? [];
    if (digest === "unknown") unknown.add(name!);
    return text;
  });
  return deepClone(
    outlines,
    (text) => text.replace(FUNCTION, (all, name) => mayMend || unknown.has(name) ? name : all),
  );
}

const VERBS = { added: "was added", removed: "was removed", changed: "has changed", reordered: "has moved" };

/** Throws with each setting that differs. With `mayMend`, a function's code may differ if its name does not. */
export function checkUnchanged(before: Outline, graph: Graph, mayMend: boolean): void {
  const { document, catalog } = outlineOf(graph, describeLive);
  throwIfAny(
    differences(...comparable([before, document as Outline], mayMend), catalog).map(
      ({ kind, path, subject }): Issue => {
        const reason: Reason = [
          `This setting${subject ? ` (${subject})` : ""} ${VERBS[kind]} since the run began`,
          "Resume on the graph as it was, or start a new run",
        ];
        return {
          code: "invalid_value",
          path: path.slice(0, path.includes("$code") ? path.indexOf("$code") : undefined),
          ...explain(reason),
        };
      },
    ),
  );
}

/** A function by its name and a digest of its code, and a schema by its JSON Schema where it can give one. */
function describeLive(live: object): unknown {
  type Standard = { vendor: string; jsonSchema?: { input(options: object): unknown } };
  const standard = (live as { "~standard"?: Standard })["~standard"];
  if (standard === undefined) {
    return `function ${(live as AnyFunction).name} #${digestOf(Function.prototype.toString.call(live))}`;
  }
  try {
    const options = { target: "draft-2020-12", libraryOptions: { unrepresentable: "any" } };
    return JSON.parse(JSON.stringify(standard.jsonSchema!.input(options)));
  } catch {
    return `a ${standard.vendor} schema`;
  }
}
