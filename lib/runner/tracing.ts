/** OpenTelemetry spans for a run, its steps, and their model and tool calls. */
import { messageOf } from "../base/issues.ts";
import type { Scanner } from "../base/secrets/scanner.ts";
import type { ModelObject } from "../base/types.ts";
import type { ModelReply, ModelRequest, ToolCall } from "../graph/calls.ts";
import type { GraphNode } from "../graph/node.ts";
import type { Run, Step } from "../graph/step.ts";
import { asData, asText } from "../model/json.ts";
import { inputContent, outputContent, replyAttributes, requestAttributes } from "../model/span_attributes.ts";
import type { EventOrigin, ExecutionOptions } from "./options.ts";
import { type Attributes, ERROR, KIND, type OpenTelemetry, openTelemetry, type SpanContext } from "./otel.ts";
import { outerStepId } from "./step_ids.ts";

interface SpanSpec<T> {
  readonly name: string;
  readonly kind?: number;
  readonly attributes: Attributes;
  /** Prompts, replies, arguments and results, which are recorded only on request. */
  readonly content?: () => Record<string, unknown>;
  readonly ending: (value: T) => Ending;
}

interface Ending extends Pick<SpanSpec<unknown>, "content"> {
  readonly attributes?: Attributes;
  readonly error?: { readonly type: string; readonly message: string } | undefined;
}

interface RunIdentity {
  readonly runId: string;
  readonly thread: string | undefined;
  readonly scanner: Scanner;
}

export class Tracing {
  readonly #otel: OpenTelemetry;
  readonly #identity: RunIdentity;
  readonly #recordsContent: boolean;
  /** The context of each step that is under way, by its id, and of the run, under `undefined`. */
  readonly #open = new Map<string | undefined, SpanContext>();

  /** Gives nothing if no tracer is set, so that the run does no work for spans. */
  static of({ tracing }: ExecutionOptions, identity: RunIdentity): Tracing | undefined {
    const otel = tracing === false ? undefined : openTelemetry(tracing?.tracer);
    return otel && new Tracing(otel, identity, Boolean(tracing && tracing.recordContent));
  }

  private constructor(otel: OpenTelemetry, identity: RunIdentity, recordsContent: boolean) {
    this.#otel = otel;
    this.#identity = identity;
    this.#recordsContent = recordsContent;
  }

  run(graph: string, work: () => Promise<Run>): Promise<Run> {
    return this.#span(undefined, (context) => (this.#open.set(undefined, context), work()), {
      name: `invoke_workflow ${graph}`,
      // Releases of the conventions after 1.41 name a workflow as they do an agent.
      attributes: {
        "gen_ai.operation.name": "invoke_workflow",
        "gen_ai.workflow.name": graph,
        "gen_ai.agent.name": graph,
      },
      ending: ({ status, error }) => ({
        attributes: { "graphkeep.run.status": status },
        error: error && { type: error.code, message: error.message },
      }),
    });
  }

  step<T>({ stepId, path }: EventOrigin, node: GraphNode, work: () => Promise<T>, ended: () => Step): Promise<T> {
    const within = (context: SpanContext): Promise<T> => {
      this.#open.set(stepId, context);
      return work().finally(() => this.#open.delete(stepId));
    };
    return this.#span(outerStepId(stepId), within, {
      name: `step ${node.name}`,
      attributes: { "graphkeep.step.id": stepId, "graphkeep.node.path": path, "graphkeep.node.type": node.type.type },
      ending() {
        const { status, error: message, errorCode: type = "node" } = ended();
        return { attributes: { "graphkeep.step.status": status }, error: message ? { type, message } : undefined };
      },
    });
  }

  modelCall(
    { stepId }: EventOrigin,
    request: ModelRequest,
    model: ModelObject,
    work: () => Promise<ModelReply>,
  ): Promise<ModelReply> {
    return this.#span(stepId, work, {
      name: `chat ${model.modelId}`,
      kind: KIND.client,
      attributes: requestAttributes(request, model),
      content: () => inputContent(request),
      ending: (reply) => ({ attributes: replyAttributes(reply), content: () => outputContent(reply) }),
    });
  }

  toolCall({ stepId }: EventOrigin, { id, name, args }: ToolCall, work: () => Promise<unknown>): Promise<unknown> {
    return this.#span(stepId, work, {
      name: `execute_tool ${name}`,
      attributes: {
        "gen_ai.operation.name": "execute_tool",
        "gen_ai.tool.name": name,
        "gen_ai.tool.call.id": id,
        "gen_ai.tool.type": "function",
      },
      content: () => ({ "gen_ai.tool.call.arguments": args }),
      ending: (result) => ({ content: () => ({ "gen_ai.tool.call.result": result }) }),
    });
  }

  /** Does the work with its span active, so that spans made inside it, as of HTTP requests, are its children. */
  async #span<T>(step: string | undefined, work: (context: SpanContext) => Promise<T>, spec: SpanSpec<T>): Promise<T> {
    const { runId, thread, scanner } = this.#identity;
    const attributes = { ...spec.attributes, "graphkeep.run.id": runId, "gen_ai.conversation.id": thread };
    const options = { kind: spec.kind ?? KIND.internal, attributes: scanner.hideIn(attributes) };
    const { span, context } = this.#otel.startSpan(scanner.hide(spec.name), options, this.#open.get(step));
    const record = ({ attributes, content, error }: Ending): void => {
      if (attributes) span.setAttributes(attributes);
      if (content && this.#recordsContent && span.isRecording()) span.setAttributes(this.#asAttributes(content()));
      if (!error) return;
      span.setAttributes({ "error.type": error.type });
      // A message may quote a prompt, a reply or a tool's arguments.
      span.setStatus({ code: ERROR, ...this.#recordsContent && { message: scanner.hide(error.message) } });
    };
    try {
      if (spec.content) record({ content: spec.content });
      const value = await this.#otel.within(context, () => work(context));
      record(spec.ending(value));
      return value;
    } catch (error) {
      record({ error: { type: error instanceof Error ? error.name : "_OTHER", message: messageOf(error) } });
      throw error;
    } finally {
      span.end();
    }
  }

  /** An attribute cannot hold a structure, so the conventions take its JSON. */
  #asAttributes(content: Record<string, unknown>): Attributes {
    const given = Object.entries(content).filter(([, value]) => value !== undefined);
    return Object.fromEntries(given.map(([key, value]) => [key, asText(this.#identity.scanner.hideIn(asData(value)))]));
  }
}
