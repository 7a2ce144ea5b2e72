// tools/lint runs this from the repository's root.
import js from "@eslint/js";
import globals from "globals";

export default [
  js.configs.recommended,
  { files: ["net/server/console/*.js"], languageOptions: { globals: globals.browser } },
  { files: ["tests/clients/*.js"], languageOptions: { globals: { ...globals.node, ...globals.browser } } },
];
