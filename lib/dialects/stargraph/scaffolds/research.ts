/** The templates that look things up. */
import type { Scaffold } from "../../dialect.ts";
import { bundle } from "./template.ts";

const SEARCH_FLAG = "--searxng-url SEARCH_URL";

export const RESEARCH_BOT: Scaffold = {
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

export const DEEP_RESEARCH: Scaffold = bundle({
  name: "deep-research",
  summary: "Researches a question on the web in rounds, each filling the gaps of the last",
  use: "Use it for broad questions that one search will not settle",
  input: "question",
  example: "How do heat pumps perform in cold climates?",
  flags: SEARCH_FLAG,
  output: "answer",
  graph: `
state:
  question: str
  answer: str
  verdict: { type: str, route: true }
nodes:
  brief:
    kind: template
    out: brief
    template: |-
      {question}

      Findings so far, if any. Keep what is sound:
      {answer}

      Gaps to fill:
      {rationale}
  research: { kind: react, input: brief, max_iters: 8, tools: [std.web_search, std.fetch_page] }
  report: { kind: template, template: "Question: {question}\\n\\nAnswer: {answer}", out: report }
  check:
    kind: judge
    input: report
    rubric: Every part of the question is answered, and each claim comes with the address of its source.
routes:
  check: { fail: brief, pass: done }
`,
  steps: [
    "`brief` joins the question, the findings so far and the gaps in them.",
    "`research` searches and reads pages. Its last round's calls are in `tool_trace`.",
    "`check` reads the `report`, and ends the run or names the gaps for another round.",
  ],
  tips: [
    "The `rubric` decides when to stop. A stricter one costs more rounds, up to the run's step limit.",
    "`max_iters` bounds the turns of tool calls in one round.",
  ],
});

export const ORCHESTRATOR_WORKERS: Scaffold = bundle({
  name: "orchestrator-workers",
  summary: "Splits a task into parts, works through them with tools and sums up",
  use: "Use it when a task has several parts that each need looking up",
  input: "task",
  example: "Compare three open licences for a small library",
  flags: SEARCH_FLAG,
  output: "summary",
  graph: `
state:
  task: str
  tasks: list
  summary: str
nodes:
  plan: { kind: plan, input: task }
  assign: { kind: template, template: "Goal: {task}\\n\\nDo each of these, and report on each:\\n{tasks}", out: brief }
  worker: { kind: react, input: brief, max_iters: 12, tools: [std.web_search, std.fetch_page] }
  collect: { kind: template, template: "Goal: {task}\\n\\nReports:\\n{answer}", out: reports }
  synthesize:
    kind: summarize
    input: reports
    instructions: Merge the reports into one result that meets the goal. Keep their sources.
`,
  steps: [
    "`plan` splits the task into `tasks`.",
    "`worker` goes through them in order, searching and reading pages.",
    "`synthesize` merges its reports.",
  ],
  tips: [
    "Give `worker` the tools that your tasks need, and register your own with `--module`.",
    "One worker does all the parts. For workers side by side, use a native graph's `fan_out` node.",
  ],
});

export const RAG_QA: Scaffold = bundle({
  name: "rag-qa",
  summary: "Answers a question from your documents, and checks the answer against them",
  use: "Use it when answers must come from a known set of texts",
  input: "question",
  example: "How long may I borrow a tool?",
  output: "answer",
  graph: `
state:
  question: str
  answer: str
  citations: list
  verdict: { type: str, route: true }
nodes:
  brief: { kind: template, template: "{question}\\n\\n{rationale}", out: brief }
  qa:
    kind: rag
    query: brief
    stores: [{ provider: folder, path: docs }] # beside this file
  evidence:
    kind: template
    template: "Question: {question}\\n\\nAnswer: {answer}\\n\\nPassages:\\n{passages}"
    out: evidence
  check:
    kind: judge
    input: evidence
    rubric: >-
      The passages support every claim in the answer. Where they do not cover the question, or there are none,
      the answer says so or is empty.
routes:
  check: { fail: brief, pass: done }
`,
  steps: [
    "`qa` searches `docs/` and answers from the best passages, whose ids go to `citations`.",
    "`check` compares the answer with those passages. Its objections join the next search.",
  ],
  tips: [
    "Replace the sample in `docs/` with your own text files. They are indexed when the graph runs.",
    "For a SQLite store, write `{ provider: sqlite_doc, path: kb.db }`.",
    "An empty `answer` means that no document matched.",
  ],
  more: {
    "docs/tool-library.md": `# The tool library

This is a sample. Replace it with your own documents.

Members may borrow a tool for seven days, and renew the loan once. A late tool costs two euros a day.

The library opens on Tuesdays and Saturdays, from ten until four.
`,
  },
});
