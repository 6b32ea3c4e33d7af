/** The verbs that run a graph. */
import { existsSync } from "node:fs";
import { pathOf } from "../../base/files/paths.ts";
import type { Answer } from "../../restate/protocol.ts";
import { loadResult } from "../../results/read.ts";
import type { RunResult } from "../../runner/options.ts";
import { driverOf } from "../../runner/store.ts";
import { INPUT_FLAGS, readInputs, readJson } from "../running/inputs.ts";
import { RUN_FLAGS, RUN_ID_FLAG, type RunFlags, runSetup } from "../running/options.ts";
import { RUNS_FOLDER } from "../running/saving.ts";
import { runSession } from "../running/session.ts";
import { existingStore } from "../running/store.ts";
import type { Terminal } from "../terminal.ts";
import { defineVerb, type FlagValues, UsageError, type Verb } from "../verb.ts";

const EXIT_CODES = "Exit codes: 0 done, 1 failed, 2 misuse (nothing ran), 3 paused, 130 interrupted.";

const ANSWER_FLAGS = {
  answer: { short: "a", value: "TEXT", help: "The answer to the open question" },
  "answer-json": { value: "JSON", help: "The answer, as any JSON value" },
  question: { value: "ID", help: "Which question the answer is for. Default: the first" },
} as const;

const run = defineVerb({
  summary: "Run a graph, from a file in any format",
  details: [
    "Progress goes to standard error, and the final state to standard output as YAML. A question is asked on the " +
    `terminal. With no terminal, after Ctrl-C, or when a step fails, the run is saved in ${RUNS_FOLDER}/ and the ` +
    "command that continues it is printed. Each step is stored as it finishes: see graphkeep runs.",
    EXIT_CODES,
  ],
  operands: ["FILE"],
  flags: {
    ...INPUT_FLAGS,
    out: { short: "o", value: "FILE", help: "Save the whole result here, however the run ends" },
    ...RUN_FLAGS,
    ...RUN_ID_FLAG,
    thread: { value: "NAME", help: "Continue this conversation: the run starts with the messages of its earlier runs" },
  },
  examples: [
    ["Ask a local model", 'run triage.yaml --lm-url http://localhost:11434/v1 --lm-model qwen3 -i item="Disk full"'],
    ["Use your own functions and tools, and keep the result", "run agent.yaml --module agent.ts --out result.json"],
    ["Give a number and a list, and read the outcome in a script", "run report.yaml -i top=3 -i 'tags=[\"a\"]' --json"],
  ],
  async run({ operands, flags, terminal }) {
    const graphFile = operands[0]!;
    const setup = await runSetup(graphFile, flags, terminal);
    const inputs = await readInputs(setup.declared, flags, terminal);
    return await runSession({ ...setup, graphFile, flags, terminal, out: flags.out }, { inputs });
  },
});

const resume = defineVerb({
  summary: "Continue a paused, interrupted or failed run",
  details: [
    "FILE is the graph. Without it, a stored run goes on with the graph that the store kept, whatever the file says " +
    "by now. RESULT is the saved run, which is brought up to date, or a stored run's id. The first answer counts, " +
    "and no finished step runs again. A result holds no model, code or permission, so pass those flags again, as " +
    "the command that run printed does.",
    EXIT_CODES,
  ],
  operands: ["[FILE]", "RESULT"],
  flags: {
    ...ANSWER_FLAGS,
    upgrade: { help: "Go on although the graph has changed, if the finished steps still fit it" },
    out: { short: "o", value: "FILE", help: "Save the new result here, and leave RESULT as it is" },
    ...RUN_FLAGS,
    ...RUN_ID_FLAG,
  },
  examples: [
    ["Approve what a paused run proposed", "resume release.yaml paused.json --answer yes"],
    ["Go on with a stored run, on the graph that it began with", "resume order-17 --answer yes"],
    ["Try a failed step again", "resume triage.yaml failed.json --lm-url http://localhost:11434/v1 --lm-model qwen3"],
  ],
  async run({ operands, flags, terminal }) {
    const [givenFile, resultFile] = [operands.at(-2), operands.at(-1)!];
    if (flags["run-id"] !== undefined && flags.engine === undefined) {
      throw new UsageError(
        "Here --run-id names a run on a server. Pass --engine too, or give a stored run's id as RESULT",
      );
    }
    const store = flags.engine === undefined && !existsSync(resultFile)
      ? await existingStore(flags, terminal)
      : undefined;
    const stored = await store?.read(resultFile).finally(store.close);
    if (store && !stored) {
      throw new UsageError(`${resultFile} does not exist, as a file or as a stored run. graphkeep runs lists those`);
    }
    const earlier = stored ?? await loadResult(resultFile);
    if (earlier.status === "done") {
      throw new UsageError(`The run in ${resultFile} is done, so there is nothing to resume`);
    }
    // A run that was killed after its answer has no open question, and the store knows the answer for a repeat.
    const given = answerOf(flags, stored !== undefined || earlier.questions.length > 0);
    const answer = { ...given, ...flags.upgrade && { upgrade: true } };
    const { file: graphFile, text } = givenFile === undefined
      ? await keptGraphOf(earlier, flags, terminal)
      : { file: givenFile, text: undefined };
    const setup = await runSetup(graphFile, flags, terminal, text);
    return await runSession({
      ...setup,
      graphFile,
      isKept: text !== undefined,
      flags,
      terminal,
      out: flags.out ?? (stored ? undefined : resultFile),
    }, {
      earlier,
      ...stored && { id: resultFile },
      answer,
    });
  },
});

/** The store's copy of a run's graph, and the file that it came from. */
async function keptGraphOf(
  { id }: RunResult,
  flags: RunFlags,
  terminal: Terminal,
): Promise<{ file: string; text: string }> {
  const store = flags.engine === undefined ? await existingStore(flags, terminal) : undefined;
  try {
    if (id === undefined || !await store?.read(id)) {
      throw new UsageError("Missing FILE. No store here has this run's graph");
    }
    const { text, base } = await driverOf(store).sourceOf(id);
    return { text, file: base?.startsWith("file:") ? pathOf(base) : "graph" };
  } finally {
    await store?.close();
  }
}

function answerOf(flags: FlagValues<typeof ANSWER_FLAGS>, takesAnswer: boolean): Answer {
  const { answer: text, "answer-json": json, question } = flags;
  if (text !== undefined && json !== undefined) throw new UsageError("Give --answer or --answer-json, not both");
  const answer = json === undefined ? text : readJson(json);
  if (answer === undefined) {
    if (json !== undefined) throw new UsageError("The value of --answer-json is not valid JSON. Quote it whole");
    if (question !== undefined) throw new UsageError("--question needs an answer. Add --answer TEXT");
    return {};
  }
  if (!takesAnswer) throw new UsageError("The run has no open question. Resume it without an answer");
  return question === undefined ? { answer } : { answers: { [question]: answer } };
}

export const VERBS: Record<string, Verb> = { run, resume };
