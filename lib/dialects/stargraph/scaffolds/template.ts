import type { Scaffold } from "../../dialect.ts";

interface Bundle {
  readonly name: string;
  readonly summary: string;
  /** When to reach for it. */
  readonly use: string;
  readonly input: string;
  /** A value for the input. */
  readonly example: string;
  /** More flags that a run needs. */
  readonly flags?: string;
  /** The field that holds the outcome. */
  readonly output: string;
  /** The graph, after its `id`. */
  readonly graph: string;
  /** What the nodes do, in order. */
  readonly steps: readonly string[];
  /** What to change first. */
  readonly tips: readonly string[];
  readonly more?: Readonly<Record<string, string>>;
}

/** A graph with its SKILL.md. */
export function bundle({ name, summary, use, input, output, ...rest }: Bundle): Scaffold {
  const skill = `---
name: ${name}
description: ${summary}. ${use}.
---

# ${name}

${summary}. It takes \`${input}\`, and leaves the outcome in \`${output}\`.

${rest.steps.map((step, index) => `${index + 1}. ${step}`).join("\n")}

## Run it

From this folder:

\`\`\`sh
graphkeep run graph.yaml --lm-url URL --lm-model MODEL${rest.flags ? ` ${rest.flags}` : ""} \\
  --inputs ${input}="${rest.example}"
\`\`\`

## Mount it in another graph

Fields that both graphs have go in and come back by name.

\`\`\`yaml
state:
  ${input}: str
  ${output}: str
nodes:
  ${name}: { kind: subgraph, spec: ${name}/graph.yaml }
\`\`\`

## Make it yours

${rest.tips.map((tip) => `- ${tip}`).join("\n")}
`;
  const graph = `# ${summary}. See SKILL.md.\nid: ${name}\n${rest.graph.trimStart()}`;
  return {
    format: "authoring",
    summary,
    input,
    folder: true,
    files: { "graph.yaml": graph, "SKILL.md": skill, ...rest.more },
  };
}
