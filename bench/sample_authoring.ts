/** Rounds of brief, research and judge, one after another. */
export function longGraph(rounds: number): string {
  const each = (line: (round: number) => string): string =>
    Array.from({ length: rounds }, (_, n) => line(n)).join("\n");
  return `id: long
state:
  question: str
  verdict: {type: str, route: true}
nodes:
${
    each((n) =>
      `  brief-${n}:
    kind: template
    template: "Part ${n} of {question}\\n\\nStill missing:\\n{rationale}"
    out: brief
  research-${n}: {kind: react, input: brief, tools: [std.web_search, std.fetch_page]}
  judge-${n}: {kind: judge, input: answer, rubric: "Part ${n} is answered, with sources."}`
    )
  }
routes:
${each((n) => `  judge-${n}: {fail: brief-${n}, pass: ${n + 1 < rounds ? `brief-${n + 1}` : "done"}}`)}
`;
}
