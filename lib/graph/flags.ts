import type { Mapping } from "../base/mapping.ts";

/** Every flag that a node can carry. */
export const FLAGS = [
  "cacheable",
  "critical",
  "entry",
  "inject_tools",
  "isolated_context",
  "lightweight",
  "no_history",
  "observable",
  "parallel_safe",
  "readonly",
  "requires_human",
  "retryable",
  "skip_on_error",
  "stateful",
  "summarize_output",
  "terminal",
  "validate_output",
  "verbose",
] as const;

/** A switch on a node. */
export type Flag = (typeof FLAGS)[number];

/** Booleans that add one flag to a node's others. `false` removes nothing. */
export type FlagShorthands = {
  /** Adds the `inject_tools` flag. */
  injectTools: boolean;
  /** Adds the `entry` flag. */
  isEntry: boolean;
  /** Adds the `terminal` flag. */
  isTerminal: boolean;
};

const SHORTHANDS: readonly (readonly [inCode: keyof FlagShorthands, inFile: string, flag: Flag])[] = [
  ["injectTools", "inject_tools", "inject_tools"],
  ["isEntry", "is_entry", "entry"],
  ["isTerminal", "is_terminal", "terminal"],
];

export const FLAG_SHORTHAND_KEYS: readonly string[] = SHORTHANDS.map(([, inFile]) => inFile);

/** Whether converted settings, from code or from a file, use any of the shorthands. */
export function hasFlagShorthands(settings: Mapping): boolean {
  return SHORTHANDS.some(([inCode, inFile]) => (settings[inCode] ?? settings[inFile]) !== undefined);
}

/** The same settings with each shorthand turned into its flag. */
export function foldFlagShorthands(settings: Mapping, defaultFlags: unknown): Mapping {
  const flags = [...(settings.flags ?? defaultFlags) as Flag[]];
  const folded: Mapping = { ...settings, flags };
  for (const [inCode, inFile, flag] of SHORTHANDS) {
    if ((folded[inCode] ?? folded[inFile]) === true) flags.push(flag);
    delete folded[inCode];
    delete folded[inFile];
  }
  return folded;
}

export function hasFlag(node: { readonly settings: { readonly flags: readonly Flag[] } }, flag: Flag): boolean {
  return node.settings.flags.includes(flag);
}
