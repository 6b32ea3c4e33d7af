/** What authoring YAML and IR are both read into, before lowering. Each part keeps its path in the author's file. */
import type { Path } from "../../../base/issues.ts";
import type { Mapping } from "../../../base/mapping.ts";
import { Reader } from "../../../codec/reader.ts";
import type { FieldType } from "../../../graph/state.ts";
import type { Fields, Shape } from "../../../settings/shape.ts";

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

/** Checks the author's own keys with the native reader, so that both formats' messages are alike. */
export class Checker extends Reader {
  /** The value at `path` as the shape takes it, or `undefined` after reporting why not. */
  value(shape: Shape, value: unknown, path: Path): unknown {
    const known = this.issues.length;
    this.path.push(...path);
    const checked = this.visit(shape, value);
    this.path.length = 0;
    return this.issues.length === known ? checked : undefined;
  }

  /** The settings at `path` that are not defaults. Those that are wrong are reported, and may be `undefined`. */
  group(fields: Fields, value: Mapping, path: Path): Mapping {
    this.path.push(...path);
    const checked = this.settings(fields, value, {});
    this.path.length = 0;
    return checked;
  }

  /** Reports a value of the wrong form. */
  expected(wanted: string, found: unknown, path: Path): undefined {
    return this.fail("invalid_value", `Expected ${wanted}, found ${this.describe(found)}`, ...path);
  }
}
