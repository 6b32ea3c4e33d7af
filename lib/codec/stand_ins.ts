/** What a sketch has in place of the code that its document names. */
import { cached, isMapping, type Mapping } from "../base/mapping.ts";
import { type Component, defineComponent } from "../graph/component.ts";
import { FUNCTION_TYPE } from "../graph/function_node.ts";
import { defineNodeType, type NodeTypeInfo } from "../graph/node.ts";
import { REF_TYPE, type StoredCode } from "./document.ts";
import { splitReference } from "./references.ts";

const UNKNOWN: NodeTypeInfo = defineNodeType({ type: "unknown" });

/** Whether a node's type was not registered, so that nothing is known of its own settings. */
export function isUnknownType(type: NodeTypeInfo): boolean {
  return type.parent === UNKNOWN;
}

export class StandIns {
  readonly #functions = new Map<string, () => never>();

  /** A function with the name of the real one. The same code gives the same function, so that they can be compared. */
  function(stored: StoredCode | undefined): () => never {
    return cached(this.#functions, JSON.stringify(stored), () => {
      const standIn = (): never => {
        throw new Error("The function is not loaded yet");
      };
      return Object.defineProperty(standIn, "name", { value: nameOf(stored) });
    });
  }

  nodeType(type: string): NodeTypeInfo {
    return type === REF_TYPE ? { ...FUNCTION_TYPE, type } : { ...UNKNOWN, type, parent: UNKNOWN };
  }

  component(type: string): Component {
    return defineComponent({ type, create: this.function(type) })();
  }
}

/** A function's export, or the name that its saved code gives. */
function nameOf(stored: StoredCode | undefined): string {
  if (typeof stored === "string") return splitReference(stored)?.[1] ?? "";
  const { name, source } = isMapping(stored?.$code) ? stored.$code : {} as Mapping;
  return typeof name === "string" ? name : /^(?:async )?function (\w+)/.exec(String(source))?.[1] ?? "";
}
