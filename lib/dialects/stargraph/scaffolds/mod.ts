import type { Scaffold } from "../../dialect.ts";
import { HITL_APPROVAL, TRIAGE_ROUTER } from "./deciding.ts";
import { CODING_AGENT, EVALUATOR_OPTIMIZER } from "./drafting.ts";
import { DEEP_RESEARCH, ORCHESTRATOR_WORKERS, RAG_QA, RESEARCH_BOT } from "./research.ts";

/** The starting points that `graphkeep new` offers, by name. */
export const SCAFFOLDS: Readonly<Record<string, Scaffold>> = {
  "research-bot": RESEARCH_BOT,
  "coding-agent": CODING_AGENT,
  "deep-research": DEEP_RESEARCH,
  "evaluator-optimizer": EVALUATOR_OPTIMIZER,
  "hitl-approval": HITL_APPROVAL,
  "orchestrator-workers": ORCHESTRATOR_WORKERS,
  "rag-qa": RAG_QA,
  "triage-router": TRIAGE_ROUTER,
};
