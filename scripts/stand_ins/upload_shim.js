// Stands in for actions/upload-artifact, whose protocol act's artifact server does not speak.
const { cpSync } = require("node:fs");
const { resolve } = require("node:path");

const { GITHUB_WORKSPACE, INPUT_NAME, INPUT_PATH, SHIM_UPLOADS } = process.env;
const options = { recursive: true };
cpSync(resolve(GITHUB_WORKSPACE, INPUT_PATH), resolve(SHIM_UPLOADS, INPUT_NAME), options);
