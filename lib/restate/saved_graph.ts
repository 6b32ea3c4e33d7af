/** A graph file as the text that workers are sent. */
import { type FilePath, pathOf } from "../base/files/paths.ts";
import type { Issue } from "../base/issues.ts";
import { BUILT_IN_CATALOG } from "../dialects/all.ts";
import { readGraphFile, validDocument } from "../io/read.ts";
import { printDocument } from "../io/save.ts";

export interface SavedGraph {
  readonly text: string;
  readonly warnings: readonly Issue[];
  /** Gives a worker's issues their place in the file. */
  place(issues: readonly Issue[]): readonly Issue[];
}

/** Needs none of the user's code. The file goes as it is, unless it includes others, which workers do not have. */
export async function readSavedGraph(path: FilePath, allowIncludes?: readonly string[]): Promise<SavedGraph> {
  const reading = await readGraphFile(path, { ...BUILT_IN_CATALOG, allowIncludes });
  const { text, warnings, place } = reading;
  if (reading.included.length === 0) {
    const file = pathOf(path);
    return { text, warnings, place: (issues) => issues.map((issue) => issue.line ? { file, ...issue } : issue) };
  }
  return {
    text: printDocument(validDocument(reading), "json"),
    warnings,
    place: (issues) => issues.flatMap(({ line, column: _, ...issue }) => line ? place([issue]) : [issue]),
  };
}
