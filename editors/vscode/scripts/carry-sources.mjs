// Copies what install.py needs into the package, for a user who has only the extension.
import { cpSync, rmSync } from "node:fs";

const NEEDED = ["install.py", "pyproject.toml", "uv.lock", "README.md", "LICENSE"];
const FOLDERS = ["installer", "server", "tools", "memory"];
const filter = (path) => !path.includes("__pycache__");

rmSync("dist/sources", { recursive: true, force: true });
for (const name of [...NEEDED, ...FOLDERS])
  cpSync(`../../${name}`, `dist/sources/${name}`, { recursive: true, filter });
