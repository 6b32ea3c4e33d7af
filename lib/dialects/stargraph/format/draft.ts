/** What authoring YAML and IR are both read into, before lowering. Each part keeps its path in the author's file. */
import type { Path } from "../../../base/issues.ts";
import type { Mapping } from "../../../base/mapping.ts";
import type { FieldType } from "../../../graph/state.ts";

export interface DraftField {
  readonly type: FieldType;
  readonly default?: unknown;
  readonly description?: unknown;
  /** Whether routes may test it. */
  readonly routed: boolean;
  readonly path: Path;
}

export interface DraftNode {
  readonly name: string;
  /** Absent when the node is malformed, which has been reported. */
  readonly kind: string | undefined;
  readonly config: Mapping;
  readonly spec: unknown;
  readonly path: Path;
  readonly configPath: Path;
}

export interface Rule {
  readonly id: string;
  /** Absent for a rule that applies after every node. */
  readonly node: string | undefined;
  /** The words that state fields must spell, or nothing for a rule that always applies. */
  readonly when: Readonly<Record<string, string>> | undefined;
  /** Absent for a halt. */
  readonly target: string | undefined;
  readonly reason: string;
  readonly path: Path;
}

export interface Draft {
  readonly name: string;
  readonly model: unknown;
  readonly fields: ReadonlyMap<string, DraftField>;
  /** A reference to state fields in code, which stands in for `fields`. */
  readonly stateClass?: string | undefined;
  readonly nodes: readonly DraftNode[];
  /** The index of each node, by its name. */
  readonly places: ReadonlyMap<string, number>;
  /** In the order written. */
  readonly rules: readonly Rule[];
  /** Whether a halt is tried before every goto, as in IR. Otherwise a rule with a condition is tried first. */
  readonly haltsFirst: boolean;
}

export function placesOf(nodes: readonly DraftNode[]): Map<string, number> {
  const places = new Map<string, number>();
  nodes.forEach(({ name }, index) => places.set(name, index));
  return places;
}
