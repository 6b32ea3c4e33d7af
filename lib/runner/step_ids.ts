/** A step's id in events: its own `id`, after those of the steps that it is nested in. It survives a resume. */

/** What comes before the ids of a step's nested nodes, or of the steps of the graph at `index` in its `runs`. */
export function idPrefixWithin(stepId: string, index?: number): string {
  return index === undefined ? `${stepId}.` : `${stepId}.g${index}.`;
}

/** The id of the step that holds this one, if any. */
export function outerStepId(stepId: string): string | undefined {
  return /^(.+?)\.(g\d+\.)?\d+$/.exec(stepId)?.[1];
}
