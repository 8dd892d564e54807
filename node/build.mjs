// Builds the engine and both forms of the package. `--debug` takes the engine that `cargo build` makes.

import { execFileSync } from "node:child_process";
import { copyFileSync, readFileSync, rmSync, writeFileSync } from "node:fs";
import { createRequire } from "node:module";
import { dirname, join } from "node:path";
import { fileURLToPath } from "node:url";

process.chdir(dirname(fileURLToPath(import.meta.url)));
// `npm pack` prints the tarball's name on standard output, so nothing else goes there.
const run = (program, ...args) =>
  execFileSync(program, args, { stdio: ["ignore", "pipe", "inherit"], maxBuffer: 2 ** 28 });

const what = process.argv.includes("--debug")
  ? ["--workspace"]
  : ["--release", "--package", "forestall-node"];
const messages = String(
  run("cargo", "build", "--locked", ...what, "--message-format", "json-render-diagnostics"),
);
const built = messages
  .trim()
  .split("\n")
  .map(JSON.parse)
  .find(({ target, filenames }) => target?.name === "forestall_node" && filenames);
const addon = `native/forestall.${process.platform}-${process.arch}.node`;
// Writing over a file that a process has loaded would crash that process.
rmSync(addon, { force: true });
copyFileSync(built.filenames[0], addon);

const typescript = createRequire(import.meta.url).resolve("typescript/package.json");
const tsc = join(dirname(typescript), JSON.parse(readFileSync(typescript)).bin.tsc);
const compile = (...flags) =>
  execFileSync(process.execPath, [tsc, ...flags], { stdio: ["ignore", 2, 2] });
for (const folder of ["esm", "cjs"]) rmSync(folder, { recursive: true, force: true });
compile();
compile("--module", "commonjs", "--moduleResolution", "bundler", "--outDir", "cjs");
writeFileSync("cjs/package.json", '{"type": "commonjs"}\n');
