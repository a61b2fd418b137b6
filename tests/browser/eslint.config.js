import { installed } from "./packages.js";

const MARKUP = ["innerHTML", "outerHTML", "insertAdjacentHTML", "setHTMLUnsafe", "srcdoc"];

export default [
  installed("@eslint/js").configs.recommended,
  {
    rules: {
      // tsc knows the browser's globals, and checks names against them.
      "no-undef": "off",
      eqeqeq: "error",
      "no-eval": "error",
      "no-shadow": "error",
      "no-var": "error",
      "prefer-const": "error",
      "no-restricted-properties": [
        "error",
        ...MARKUP.map((property) => ({ property, message: "Build nodes with dom.js." })),
      ],
    },
  },
];
