import { createRequire } from "node:module";

/** Loads a package that ./install has put under build/. */
export const installed = createRequire(new URL("../../build/browser/", import.meta.url));
