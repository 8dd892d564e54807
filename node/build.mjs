// Builds the engine, the command and both forms of the package. `--debug` takes what `cargo build` makes.

import { execFileSync } from "node:child_process";
import { copyFileSync, readFileSync, rmSync, writeFileSync } from "node:fs";
import { createRequire } from "node:module";
import { dirname, join } from "node:path";
import { fileURLToPath } from "node:url";

process.chdir(dirname(fileURLToPath(import.meta.url)));

const release = ["--release", "--package", "forestall-node", "--package", "forestall-cli"];
const build = [
  "build",
  "--locked",
  ...(process.argv.includes("--debug") ? ["--workspace"] : release),
];
const printed = execFileSync("cargo", [...build, "--message-format", "json-render-diagnostics"], {
  stdio: ["ignore", "pipe", "inherit"],
  maxBuffer: 2 ** 28,
});
const artifacts = String(printed)
  .trim()
  .split("\n")
  .map(JSON.parse)
  .filter(({ filenames }) => filenames);
const addon = artifacts.find(({ target }) => target.name === "forestall_node").filenames[0];
const command = artifacts.find(({ executable }) => executable).executable;
const files = {
  [`native/forestall.${process.platform}-${process.arch}.node`]: addon,
  "native/forestall": command,
};
for (const [path, built] of Object.entries(files)) {
  // Writing over a file that a process has loaded would crash that process.
  rmSync(path, { force: true });
  copyFileSync(built, path);
}

const typescript = createRequire(import.meta.url).resolve("typescript/package.json");
const tsc = join(dirname(typescript), JSON.parse(readFileSync(typescript)).bin.tsc);
// `npm pack` prints the tarball's name on standard output, so nothing else goes there.
const compile = (...flags) =>
  execFileSync(process.execPath, [tsc, ...flags], { stdio: ["ignore", 2, 2] });
for (const folder of ["esm", "cjs"]) rmSync(folder, { recursive: true, force: true });
compile();
compile("--module", "commonjs", "--moduleResolution", "bundler", "--outDir", "cjs");
writeFileSync("cjs/package.json", '{"type": "commonjs"}\n');
