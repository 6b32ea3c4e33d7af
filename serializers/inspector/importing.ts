/** Imports a module without the risk of waiting for ever. */

/** Gives nothing after `timeoutMs`: a module that is itself waiting for this save never finishes. */
export async function importWithin(timeoutMs: number, url: string, type?: string): Promise<object | undefined> {
  let timer: ReturnType<typeof setTimeout> | undefined;
  const timeout = new Promise<undefined>((resolve) => timer = setTimeout(() => resolve(undefined), timeoutMs));
  try {
    return await Promise.race([import(url, type ? { with: { type } } : undefined), timeout]);
  } finally {
    clearTimeout(timer);
  }
}
