// Runs the JavaScript check on standard input in the current folder. It may use what is in `scope`.

const assert = require("node:assert/strict");
const fs = require("node:fs");
const path = require("node:path");
const { pathToFileURL } = require("node:url");

const text = (file) => fs.readFileSync(file, "utf8");

function mentions(folder, word) {
  const names = fs.readdirSync(folder, { recursive: true }).filter((name) => /\.[jt]s$/.test(name));
  return names.some((name) => new RegExp(`\\b${word}\\b`).test(text(path.join(folder, name))));
}

// Gives a module's exports. TypeScript is bundled, so its types are not checked.
function load(file) {
  if (file.endsWith(".mjs")) return import(pathToFileURL(file));
  if (!file.endsWith(".ts")) return require(path.resolve(file));
  const options = { entryPoints: [file], bundle: true, write: false, platform: "node" };
  const bundle = { exports: {} };
  new Function("module", require("esbuild").buildSync(options).outputFiles[0].text)(bundle);
  return bundle.exports;
}

const scope = { assert, require, text, exists: fs.existsSync, mentions, load };
const AsyncFunction = (async () => {}).constructor;
const check = new AsyncFunction(...Object.keys(scope), text(0));
check(...Object.values(scope)).then(() => console.log("solved"));
