import { INPUT_FLAGS, readInputs } from "../running/inputs.ts";
import { checkDestination, RUNS_FOLDER } from "../running/keeping.ts";
import { RUN_FLAGS, RUN_ID_FLAG, runSetup } from "../running/options.ts";
import { runSession } from "../running/session.ts";
import { defineVerb, type Verb } from "../verb.ts";

export const verb: Verb = defineVerb({
  summary: "Run a graph, from a file in any format",
  details: [
    "Progress goes to standard error, and the final state to standard output as YAML. A question is asked on the " +
    `terminal. With no terminal, after Ctrl-C, or when a step fails, the run is saved in ${RUNS_FOLDER}/ and the ` +
    "command that continues it is printed.",
    "Exit codes: 0 done, 1 failed, 2 misuse (nothing ran), 3 paused, 130 interrupted.",
  ],
  operands: ["FILE"],
  flags: {
    ...INPUT_FLAGS,
    out: { short: "o", value: "FILE", help: "Save the whole result here, however the run ends" },
    ...RUN_FLAGS,
    ...RUN_ID_FLAG,
  },
  examples: [
    ["Ask a local model", 'run triage.yaml --lm-url http://localhost:11434/v1 --lm-model qwen3 -i item="Disk full"'],
    ["Use your own functions and tools, and keep the result", "run agent.yaml --module agent.ts --out result.json"],
    ["Give a number and a list, and read the outcome in a script", "run report.yaml -i top=3 -i 'tags=[\"a\"]' --json"],
  ],
  async run({ operands, flags, terminal }) {
    const graphFile = operands[0]!;
    const setup = await runSetup(graphFile, flags, terminal);
    const inputs = await readInputs(setup.declared, flags);
    if (flags.out !== undefined) await checkDestination(flags.out);
    return await runSession({ ...setup, graphFile, flags, terminal, out: flags.out, start: { inputs } });
  },
});
