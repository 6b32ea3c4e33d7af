import type { Scaffold } from "../../dialect.ts";
import { type Bundle, BUNDLES, SEARCH_FLAG } from "./bundles.ts";

const RESEARCH_BOT: Scaffold = {
  summary: "Researches a question on the web until a judge accepts the answer",
  input: "question",
  format: "authoring",
  folder: false,
  files: {
    "research-bot.yaml": `# Researches a question on the web until a judge accepts the answer.
#
#   graphkeep run research-bot.yaml --lm-url URL --lm-model MODEL \\
#     ${SEARCH_FLAG} --inputs question="Why is the sky blue?"
id: research-bot
state:
  question: str
  answer: str
  verdict: { type: str, route: true } # routes may test this field
nodes: # they run in this order, unless a route says otherwise
  brief:
    kind: template
    template: "{question}\\n\\nWhat an earlier answer lacked, if there was one:\\n{rationale}"
    out: brief
  research: { kind: react, input: brief, tools: [std.web_search, std.fetch_page] }
  report: { kind: template, template: "Question: {question}\\n\\nAnswer: {answer}", out: report }
  judge: { kind: judge, input: report, rubric: "The answer settles the question and names its sources." }
routes:
  judge: { fail: brief, pass: done }
`,
  },
};

/** The starting points that `graphkeep new` offers, by name. */
export const SCAFFOLDS: Readonly<Record<string, Scaffold>> = {
  "research-bot": RESEARCH_BOT,
  ...Object.fromEntries(Object.entries(BUNDLES).map(([name, bundle]) => [name, withSkill(name, bundle)])),
};

/** A graph with its SKILL.md. */
function withSkill(name: string, { summary, use, input, output, ...rest }: Bundle): Scaffold {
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
  const files = { "graph.yaml": graph, "SKILL.md": skill, ...rest.more };
  return { format: "authoring", summary, input, folder: true, files };
}
