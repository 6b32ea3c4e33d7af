import { checkGraph } from "../../workbench/mod.ts";
import type { CheckReport, GraphNeeds } from "../../workbench/types.ts";
import { printIssues } from "../report.ts";
import { paint, type Terminal } from "../terminal.ts";
import { loadUserCode, MODULE_FLAG } from "../user_code.ts";
import { defineVerb, EXIT, type Verb } from "../verb.ts";

const MAX_LISTED = 20;

export const verb: Verb = defineVerb({
  summary: "Report every problem in graph files, and list what they need",
  details: [
    "It needs no key, no model and none of your code. With --module it also checks the settings of your own types, " +
    "and the references to that module. It exits with 1 if a file has errors.",
  ],
  operands: ["FILE..."],
  flags: {
    strict: { help: "Exit with 1 for warnings too" },
    json: { help: "Print a list with one report for each file" },
    ...MODULE_FLAG,
  },
  examples: [["Check one file", "check agent.yaml"], ["Check them all in CI", "check --strict --json graphs/*.yaml"]],
  async run({ operands, flags, terminal }) {
    const reports: (CheckReport & { file: string })[] = [];
    for (const file of operands) {
      const report = await checkGraph(file, await loadUserCode(flags, file));
      reports.push({ file, ...report, ok: report.ok && !(flags.strict && report.warnings.length > 0) });
      if (!flags.json) await printReport(terminal, file, report);
    }
    if (flags.json) terminal.out(JSON.stringify(reports, null, 2));
    return reports.every(({ ok }) => ok) ? EXIT.done : EXIT.failed;
  },
});

async function printReport(terminal: Terminal, file: string, { errors, warnings, needs }: CheckReport): Promise<void> {
  await printIssues(terminal, errors, { to: "out" });
  await printIssues(terminal, warnings, { severity: "warning", to: "out" });
  const counts = [counted(errors.length, "error"), counted(warnings.length, "warning")].filter(Boolean).join(", ");
  const colour = errors.length > 0 ? "red" : warnings.length > 0 ? "yellow" : "green";
  terminal.out(paint("bold", `${file}: `), paint(colour, counts || "ok"));
  for (const [kind, names] of Object.entries(inWords(needs))) {
    const more = names.length > MAX_LISTED ? ` and ${names.length - MAX_LISTED} more` : "";
    if (names.length > 0) {
      terminal.out(paint("dim", `  needs ${kind}: `), names.slice(0, MAX_LISTED).join(", ") + more);
    }
  }
}

function counted(count: number, noun: string): string {
  return count === 0 ? "" : `${count} ${noun}${count === 1 ? "" : "s"}`;
}

function inWords(needs: GraphNeeds): Record<string, readonly string[]> {
  return {
    modules: needs.modules.map(({ specifier, exports }) =>
      exports.length > 0 ? `${specifier} (${exports.join(", ")})` : specifier
    ),
    tools: needs.tools,
    "node types": needs.nodeTypes,
    components: needs.components,
    secrets: needs.secrets,
    "attached values": needs.attach,
    trust: needs.trust === null ? [] : [`it holds code that the ${needs.trust} serializer saved`],
  };
}
