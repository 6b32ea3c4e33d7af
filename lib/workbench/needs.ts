/** What a graph's nodes ask of the run: models, the sandbox and servers. `check` lists it, and the command tests it. */
import type { Path } from "../base/issues.ts";
import { Placeholder } from "../base/secrets/placeholder.ts";
import { SETTING_FIELDS } from "../graph/graph_settings.ts";
import type { NodeNeeds } from "../graph/traits.ts";
import type { WiredNode, Wiring } from "../graph/wiring.ts";
import { findSettings, hasSetting } from "../settings/find.ts";

const MODEL = ["model"] as const;

/** A call to a model. */
export interface ModelUse {
  /** The node that makes it. */
  readonly path: Path;
  /** The id that the node or its graph names. Without one, it asks the run's model. */
  readonly id: string | undefined;
  /** Whether the run's own model, if it has one, is asked in place of that id. */
  readonly isFallback: boolean;
}

export function needsOf({ type, settings }: Pick<WiredNode, "type" | "settings">): NodeNeeds {
  return { model: hasSetting(type.fields, MODEL), ...type.needs?.(settings as never) };
}

/** The uses by these nodes of a graph and by all that they nest. By default, those of the whole graph. */
export function* modelUses(wiring: Wiring, nodes?: Iterable<WiredNode>): Generator<ModelUse> {
  const { settings } = wiring.graph;
  const byDefault = (path: Path): ModelUse[] =>
    (settings.model as unknown) instanceof Placeholder
      ? []
      : [{ path, id: settings.model ?? undefined, isFallback: true }];
  if (wiring.isPool && !nodes) yield* byDefault(wiring.path);
  const shared = findSettings(SETTING_FIELDS, settings, MODEL);
  for (const node of nodes ?? wiring.nodes.values()) {
    if (needsOf(node).model) {
      const own = findSettings(node.type.fields, node.settings, MODEL, { withPlaceholders: true });
      const chosen = own.length > 0 ? own : shared;
      if (chosen.length === 0) yield* byDefault(node.path);
      // A live model, or a placeholder for one, needs nothing more.
      for (const { value } of chosen) {
        if (typeof value === "string") yield { path: node.path, id: value, isFallback: false };
      }
    }
    if (node.nested.length > 0) yield* modelUses(wiring, node.nested);
    for (const inner of node.graphs) yield* modelUses(inner);
  }
}
