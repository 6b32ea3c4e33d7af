import { type GraphSerializationError, refusal } from "./issues.ts";

/** Catches the failed import of an optional peer, which npm does not install, as an error that says what to install. */
export function missingPeer(name: string, neededBy: string): (error: Error) => GraphSerializationError {
  return (error) => {
    if ((error as NodeJS.ErrnoException).code !== "ERR_MODULE_NOT_FOUND") throw error;
    return refusal("missing_reference", [], [`${neededBy} needs the package ${name}`, `Run npm install ${name}`]);
  };
}
