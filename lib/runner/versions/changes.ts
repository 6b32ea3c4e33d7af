/** What has changed in a graph since a run began on it, as far as that can matter to the run. */
import { isDeepStrictEqual } from "node:util";
import { formatPath, type Path } from "../../base/issues.ts";
import { isMapping, type Mapping, withSortedKeys } from "../../base/mapping.ts";
import { isBlottedCopy } from "../../base/secrets/scanner.ts";
import { END } from "../../base/types.ts";
import { type Difference, differences } from "../../codec/compare.ts";
import type { Graph } from "../../graph/graph.ts";
import { everyNode, type WiredNode, Wiring } from "../../graph/wiring.ts";
import { type Outline, outlineWithCode } from "../outline.ts";
import { functionChange } from "./functions.ts";

export interface Change extends Difference {
  /** Set if a function has kept its name, and has other code. */
  readonly isCode?: boolean;
}

/** Gives nothing if the outlines are the very same, and no changes if they differ only in what does not matter. */
export function changesSince(before: Outline, graph: Graph): Change[] | undefined {
  const { outline, catalog, code } = outlineWithCode(graph);
  if (isDeepStrictEqual(before, outline)) return undefined;
  const parts = new Parts(new Wiring(graph));
  // A database may not keep the order of keys.
  return differences(withSortedKeys(before), withSortedKeys(outline), catalog).flatMap((found): Change[] => {
    const { kind, path, before, after } = found;
    // A saved outline has lost whatever looks like a secret.
    if (kind === "changed" && isBlottedCopy(before, after)) return [];
    if (parts.isWording(found) || parts.isOldDefault(found) || parts.isDenialEdge(found)) return [];
    const at = path.indexOf("$code");
    if (at < 0) return [found];
    // A live schema's default may be made anew each time, as an id or a date is.
    if (kind === "changed" && path.includes("default", at)) return [];
    const live = typeof before === "string" ? code.get(after as string) : undefined;
    const what = live ? functionChange(before as string, after as string, live) : "name";
    return what ? [{ ...found, kind: "changed", path: path.slice(0, at), isCode: what === "code" }] : [];
  });
}

/** A graph's nodes and graphs at any depth, by their paths in its outline. */
class Parts {
  readonly #nodes: Map<string, WiredNode>;
  readonly #graphs: Map<string, Wiring>;

  constructor(top: Wiring) {
    const nodes = [...everyNode(top.nodes.values())];
    const byPath = <T extends { path: Path }>(all: readonly T[]) => new Map(all.map((it) => [formatPath(it.path), it]));
    this.#nodes = byPath(nodes);
    this.#graphs = byPath([top, ...nodes.flatMap(({ graphs }) => graphs)]);
  }

  /** Whether it is in a description, a label or metadata. A node, a field or data may have any of those names too. */
  isWording({ path, before, after }: Difference): boolean {
    return path.some((key, at) => {
      const holder = formatPath(path.slice(0, at));
      const isGraph = this.#graphs.has(holder);
      if (key === "description" || key === "metadata") return isGraph || this.#nodes.has(holder);
      const [item, setting] = path.slice(at + 1);
      if (!isGraph || item === undefined) return false;
      if (key !== "state") return key === "edges" && setting === "label";
      if (setting === "schema") return path.at(-1) === "description" && typeof (before ?? after) === "string";
      if (setting !== undefined) return setting === "description";
      return before !== undefined && after !== undefined && isDeepStrictEqual(bareField(before), bareField(after));
    });
  }

  /** Outlines leave defaults out, so one that release 0.1.0 made differs wherever a default has changed since. */
  isOldDefault({ kind, path, before, after }: Difference): boolean {
    const [holder, key] = [formatPath(path.slice(0, -1)), path.at(-1)];
    const [node, graph] = [this.#nodes.get(holder), this.#graphs.get(holder)];
    if (graph && key === "mode") return kind !== "changed" && (after === "autonomous" || !graph.isUnwired);
    // A loop's budget used to raise its node's.
    if (kind === "removed") return key === "max_iterations" && before === node?.loop?.maxIterations;
    if (kind !== "added") return false;
    if (key === "timeout") return after === 300 && node?.type.gate?.timeout !== undefined;
    return key === "max_iterations" && after === 10 && node !== undefined;
  }

  /**
   * Whether it adds the edge that ends the run on a no to a type that inherits `deniedWhen`. Release 0.1.0 did not add
   * those when it loaded a file. They are safe to gain: they only stop what a person has refused.
   */
  isDenialEdge({ kind, path, after }: Difference): boolean {
    if (kind !== "added" || path.at(-2) !== "edges") return false;
    const from = (after as Mapping).from as string;
    const type = this.#graphs.get(formatPath(path.slice(0, -2)))?.nodes.get(from)?.type;
    if (!type?.parent?.deniedWhen) return false;
    return isDeepStrictEqual(after, { from, to: END, label: "denied", condition: type.deniedWhen });
  }
}

/** A state field without its description. One with a type alone is written as that type. */
function bareField(field: unknown): Mapping {
  const { description: _, ...settings } = isMapping(field) ? field : { type: field } as Mapping;
  return { type: "any", ...settings };
}
