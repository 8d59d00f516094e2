import { createRequire } from "node:module";

/** Loads a library where nothing can wait for an import. The command's build puts the launcher's loader here. */
export const requireLibrary: NodeJS.Require = createRequire(import.meta.url);
