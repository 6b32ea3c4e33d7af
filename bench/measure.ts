/** Timing and printing, shared by the benchmarks. */

/** The median milliseconds of each contender. They take turns, so that a busy moment slows them all alike. */
export async function race<Name extends string>(
  contenders: Readonly<Record<Name, () => unknown>>,
  budgetMs = 2000,
): Promise<Record<Name, number>> {
  const entries = Object.entries<() => unknown>(contenders).map(([name, run]) => ({
    name,
    run,
    times: [] as number[],
  }));
  const end = performance.now() + budgetMs;
  for (let round = 0; round < 5 || performance.now() < end; round++) {
    for (const { run, times } of entries) {
      const start = performance.now();
      await run();
      times.push(performance.now() - start);
    }
  }
  // The first fifth is warm-up.
  const medians = entries.map(({ name, times }) => [name, median(times.slice(Math.ceil(times.length / 5)))]);
  return Object.fromEntries(medians);
}

export function median(numbers: readonly number[]): number {
  return numbers.toSorted((a, b) => a - b)[numbers.length >> 1]!;
}

/** Runs Deno in a fresh process and gives what it printed. */
export async function deno(args: readonly string[], cwd?: URL): Promise<string> {
  const { success, stdout, stderr } = await new Deno.Command(Deno.execPath(), { args: [...args], ...cwd && { cwd } })
    .output();
  if (!success) throw new Error(new TextDecoder().decode(stderr));
  return new TextDecoder().decode(stdout);
}

export function ms(milliseconds: number): string {
  return `${Number(milliseconds.toPrecision(3)).toLocaleString("en", { maximumFractionDigits: 4 })} ms`;
}

export function ratio(ours: number, theirs: number): string {
  return `${(ours / theirs).toFixed(2)}x`;
}

export function range(ratios: readonly number[]): string {
  return `${Math.min(...ratios).toFixed(2)}-${Math.max(...ratios).toFixed(2)}x`;
}

export function printTable(header: readonly string[], rows: readonly (readonly unknown[])[]): void {
  for (const row of [header, header.map(() => "---"), ...rows]) console.log(`| ${row.join(" | ")} |`);
  console.log();
}
