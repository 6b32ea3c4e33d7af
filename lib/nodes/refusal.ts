import type { NodeContext } from "../graph/context.ts";
import { listOf } from "../graph/edge.ts";
import type { BaseSettings } from "../graph/node.ts";
import { END } from "../graph/types.ts";

/**
 * Where a no goes when the node names no place for it: to `default_next`, or else along the edges. The branch
 * ends instead wherever that would treat the no as a yes. `onYes` is where a yes goes, or `null` for the same routing.
 */
export function afterRefusal({ settings, edges }: NodeContext<BaseSettings>, onYes: string | null): string | undefined {
  const { defaultNext } = settings;
  const decides = edges.some(({ condition, router }) => condition || router);
  if (onYes === null) return decides ? undefined : END;
  if (defaultNext !== null) return defaultNext === onYes ? END : defaultNext;
  return !decides && edges.some(({ to }) => listOf(to).includes(onYes)) ? END : undefined;
}
