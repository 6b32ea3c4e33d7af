/** Settings that several of these types declare alike. */
import { z } from "zod";
import { END } from "../../../base/types.ts";
import type { Component } from "../../../graph/component.ts";
import { setting } from "../../../graph/setting.ts";
import type { Defaulted } from "../../../nodes/settings.ts";
import type { ToolBinding } from "../../../settings/tool.ts";
import type { CheckValue, Guard, PromptPart, RenderPart } from "./signatures.ts";

export const promptPart: z.ZodType<string | RenderPart | Component<PromptPart>> = z.union([
  z.string(),
  setting.fn<RenderPart>("RenderPart"),
  setting.component<PromptPart>("prompt_part"),
]);

export const guards: Defaulted<(string | CheckValue | Component<Guard>)[]> = z
  .array(z.union([z.string(), setting.fn<CheckValue>("CheckValue"), setting.component<Guard>("guard")]))
  .default([]).describe("Checks that must all pass: rules in words for the model to judge, functions or components");

export function toolList(description: string): Defaulted<readonly ToolBinding[]> {
  return setting.tools().default([]).describe(description);
}

/** A target that ends the branch unless it is set. */
export function targetOrEnd(description: string): Defaulted<string | null> {
  return setting.target().nullable().default(END).describe(description);
}

/** A target that leaves the choice to the usual routing unless it is set. */
export function optionalTarget(description: string): Defaulted<string | null> {
  return setting.target().nullable().default(null).describe(description);
}
