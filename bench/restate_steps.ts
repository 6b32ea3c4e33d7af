/** The step that both sides of the Restate benchmark take. */
export function count({ n = 0 }: { n?: number }): { n: number } {
  return { n: n + 1 };
}
