/** The templates that make something, and try again until it passes. */
import type { Scaffold } from "../../dialect.ts";
import { bundle } from "./template.ts";

export const CODING_AGENT: Scaffold = bundle({
  name: "coding-agent",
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
});

export const EVALUATOR_OPTIMIZER: Scaffold = bundle({
  name: "evaluator-optimizer",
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
});
