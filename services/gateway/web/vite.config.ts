import { defineConfig } from "vite";
import { compression } from "vite-plugin-compression2";
import { serviceWorker } from "./scripts/service_worker.ts";

export default defineConfig({
  // Relative addresses let a proxy serve the page under any path.
  base: "./",
  resolve: { alias: { react: "preact/compat", "react-dom": "preact/compat" } },
  build: {
    outDir: "../pibus_gateway/static",
    emptyOutDir: true,
    // The content security policy allows no font from a data: address.
    assetsInlineLimit: 0,
    // Mermaid's chunks are large, and load only when a diagram is shown.
    chunkSizeWarningLimit: 2000,
    reportCompressedSize: false,
    rolldownOptions: {
      // A library's "use client" is for server components, of which the page has none.
      onLog: (level, log, next) => void (log.code === "MODULE_LEVEL_DIRECTIVE" || next(level, log)),
    },
  },
  logLevel: "warn",
  plugins: [
    serviceWorker(),
    compression({ algorithms: ["gzip"], include: /\.(html|js|css|svg|webmanifest)$/ }),
    compression({ algorithms: ["brotliCompress"], include: /assets\/index-[^/]*$/ }),
  ],
});
