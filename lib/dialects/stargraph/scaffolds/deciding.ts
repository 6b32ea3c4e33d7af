/** The templates in which a person or a label decides the way on. */
import type { Scaffold } from "../../dialect.ts";
import { bundle } from "./template.ts";

export const HITL_APPROVAL: Scaffold = bundle({
  name: "hitl-approval",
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
});

export const TRIAGE_ROUTER: Scaffold = bundle({
  name: "triage-router",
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
});
