// Stands in for the image, since act cannot run a Docker action without an engine.
const { spawnSync } = require("node:child_process");

const { SHIM_PYTHON, SHIM_ENTRYPOINT, GITHUB_WORKSPACE } = process.env;
const options = { cwd: GITHUB_WORKSPACE, stdio: "inherit" };
const done = spawnSync(SHIM_PYTHON, ["-u", SHIM_ENTRYPOINT], options);
if (done.error) throw done.error;
process.exit(done.status ?? 1);
