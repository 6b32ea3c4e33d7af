/** The starting points that are a folder: a graph, and the notes for its SKILL.md. */

export const SEARCH_FLAG = "--searxng-url SEARCH_URL";

export interface Bundle {
  readonly summary: string;
  /** When to use it. */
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

export const BUNDLES: Readonly<Record<string, Bundle>> = {
  "coding-agent": {
    summary: "Writes a JavaScript program, runs it in a sandbox and mends it until a review passes",
    use: "Use it for tasks that are better computed than guessed",
    input: "task",
    example: "Print the first ten primes",
    output: "code",
    graph: `
state:
  task: str
  code: str
  run_result: dict
  verdict: { type: str, route: true }
nodes:
  plan: { kind: plan, input: task }
  brief:
    kind: template
    out: brief
    template: |-
      {task}

      Steps: {tasks}

      Your last program, if any:
      {code}

      Its run: {run_result}
      Its review: {rationale}
  code: { kind: code, input: brief, timeout_s: 30 }
  submit: { kind: template, template: "Task: {task}\\n\\nProgram:\\n{code}\\n\\nIts run: {run_result}", out: submission }
  review: { kind: judge, input: submission, rubric: "The program works the task out, and what it printed is correct." }
routes:
  code: { fail: brief, pass: submit } # a program that crashes needs no review
  review: { fail: brief, pass: done }
`,
    steps: [
      "`plan` lists the steps.",
      "`code` writes the program and runs it. A crash or a timeout goes straight back to `brief`.",
      "`review` reads the program and its output, which is in `run_result`, and accepts it or says what to mend.",
    ],
    tips: [
      "The sandbox has no files, network or packages, so put any data in the task.",
      "Add your own standards to the `rubric`.",
    ],
  },
  "deep-research": {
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
  },
  "evaluator-optimizer": {
    summary: "Drafts a text and revises it until a judge accepts it",
    use: "Use it when you can say what a good result looks like",
    input: "task",
    example: "Write a two-line notice that the lift is out of order",
    output: "answer",
    graph: `
state:
  task: str
  answer: str
  score: float
  verdict: { type: str, route: true }
nodes:
  brief:
    kind: template
    out: brief
    template: |-
      {task}

      Your last draft, if any:
      {answer}

      What to change in it:
      {rationale}
  draft: { kind: reason, input: brief }
  submit: { kind: template, template: "Task: {task}\\n\\nDraft:\\n{answer}", out: submission }
  evaluate: { kind: judge, input: submission, rubric: "The draft does all that the task asks, without error or padding." }
routes:
  evaluate: { fail: brief, pass: done }
`,
    steps: [
      "`draft` writes from the task, its last draft and the objections to that.",
      "`evaluate` scores the draft, and ends the run or says what to change.",
    ],
    tips: [
      "Write the `rubric` as checks that a reader could tick off.",
      "Give `evaluate` a `model` of its own, so that no model marks its own work.",
    ],
  },
  "hitl-approval": {
    summary: "Proposes a plan, and goes on only if a person approves it",
    use: "Use it ahead of a step that is costly or hard to undo",
    input: "request",
    example: "Move the nightly backup to 02:00",
    output: "approved_plan",
    graph: `
state:
  request: str
  approved_plan: str
  verdict: { type: str, route: true }
nodes:
  propose:
    kind: reason
    input: request
    instructions: Write a plan for the request. List each change, its risks and the way to undo it.
  approve: { kind: interrupt, prompt: "Go ahead with this plan?", show: [answer] }
  apply: { kind: template, template: "{answer}", out: approved_plan }
routes:
  approve: { approved: apply, denied: done }
`,
    steps: [
      "`propose` writes a plan.",
      "`approve` shows it and waits. Away from a terminal, the run is saved for `graphkeep resume`.",
      "`apply` runs after a plain yes. Any other answer ends the run with `approved_plan` empty.",
    ],
    tips: [
      "Replace `apply` with a `tool` node that does the work.",
      "Mounted, a denial also ends the outer run, unless that graph routes the verdict `denied`.",
    ],
  },
  "orchestrator-workers": {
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
  },
  "rag-qa": {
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
  },
  "triage-router": {
    summary: "Labels an item as urgent, routine or irrelevant, and handles each kind its own way",
    use: "Use it on a stream of tickets, mail or alerts",
    input: "item",
    example: "The payment page has been down for ten minutes",
    output: "verdict",
    graph: `
state:
  item: str
  answer: str
  summary: str
  confidence: float
  verdict: { type: str, route: true }
nodes:
  classify: { kind: classify, input: item, labels: [urgent, routine, irrelevant] }
  urgent-path:
    kind: reason
    input: item
    instructions: This cannot wait. List what to do in the next hour, most pressing first.
  routine-path: { kind: summarize, input: item }
routes:
  classify: { urgent: urgent-path, routine: routine-path, irrelevant: done }
  urgent-path: done
  routine-path: done
`,
    steps: [
      "`classify` gives the item a label, and the routes pick its path.",
      "An urgent item gets next actions in `answer`, a routine one gets a `summary`, and an irrelevant one is dropped.",
    ],
    tips: [
      "Change the `labels` and their routes together, and describe the labels in `instructions`.",
      "End each new path with `done`, or it runs on into the next node.",
    ],
  },
};
