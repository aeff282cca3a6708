/** Writes `sw.js`, with the list of what it keeps before it is asked for. */

import { createHash } from "node:crypto";
import { readdirSync, readFileSync } from "node:fs";
import type { Plugin } from "vite";

/** Large, and needed by few sessions. They are kept once they have been used. */
const ON_FIRST_USE = /node_modules|\/(Diagram|Formula|Terminals)\.tsx$/;

export const serviceWorker = (): Plugin => ({
  name: "service-worker",
  enforce: "post",
  generateBundle(_, bundle) {
    const given = readdirSync("public");
    const fonts = Object.keys(bundle).filter((name) => /-latin-wght-normal/.test(name));
    const files = new Set([...given, ...fonts]);
    const add = (name: string, onDemand = false) => {
      const chunk = bundle[name];
      if (chunk?.type !== "chunk" || files.has(name)) return;
      if (onDemand && ON_FIRST_USE.test(chunk.facadeModuleId ?? "node_modules")) return;
      for (const each of [name, ...(chunk.viteMetadata?.importedCss ?? [])]) files.add(each);
      for (const each of chunk.imports) add(each);
      for (const each of chunk.dynamicImports) add(each, true);
    };
    for (const each of Object.values(bundle)) {
      if (each.type === "chunk" && each.isEntry) add(each.fileName);
    }
    // A bundled file's name has a hash of its content.
    const hash = createHash("sha256").update(Object.keys(bundle).sort().join());
    for (const name of ["index.html", ...given.map((name) => `public/${name}`)]) {
      hash.update(readFileSync(name));
    }
    const build = { version: hash.digest("hex").slice(0, 16), files: [...files] };
    const source = `const BUILD = ${JSON.stringify(build)};\n${readFileSync("src/sw.js", "utf8")}`;
    this.emitFile({ type: "asset", fileName: "sw.js", source });
  },
});
