/**
 * The server runs only so many invocations at once, and one that waits keeps its slot until the inactivity timeout.
 * Ours is as long as a step may take, so runs that waited on their branches could fill every slot and start none.
 * The server suspends an invocation by ending its request, and this lets a handler do the same.
 *
 * @module
 */

/** The request of one attempt. */
export class Suspension {
  /** What the SDK reads. */
  readonly body: ReadableStream<Uint8Array>;
  /** Once this is set, the attempt hears nothing more from the server, and must start no work. */
  hasBegun = false;
  #controller!: ReadableStreamDefaultController<Uint8Array>;
  #isClosed = false;

  constructor(request: ReadableStream<Uint8Array>) {
    const reader = request.getReader();
    this.body = new ReadableStream({
      start: (controller) => void (this.#controller = controller),
      pull: async (controller) => {
        const { done, value } = await reader.read();
        if (done) this.#close();
        else if (!this.#isClosed) controller.enqueue(value);
      },
    }, { highWaterMark: 0 });
  }

  /** The SDK then tells the server what it waits for, and the server invokes the handler again when that has come. */
  begin(): void {
    this.hasBegun = true;
    this.#close();
  }

  #close(): void {
    // A stream whose connection has failed has no desired size, and cannot be closed.
    if (!this.#isClosed && this.#controller.desiredSize !== null) this.#controller.close();
    this.#isClosed = true;
  }
}
