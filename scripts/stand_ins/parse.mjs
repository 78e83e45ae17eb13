// Read a JSON list of {name, content, isAction}, and print GitHub's parser's errors for each.
// The parser imports JSON in a way that Node refuses, so this file is bundled before it is run.
import { readFileSync } from "node:fs";
import {
  convertWorkflowTemplate,
  NoOperationTraceWriter,
  parseWorkflow,
} from "@actions/workflow-parser";
import { parseAction } from "@actions/workflow-parser/actions/action-parser";
import { convertActionTemplate } from "@actions/workflow-parser/actions/action-template";

async function errorsIn(file) {
  const [parse, convert] = file.isAction
    ? [parseAction, convertActionTemplate]
    : [parseWorkflow, convertWorkflowTemplate];
  const { context, value } = parse(file, new NoOperationTraceWriter());
  // Only the conversion checks schedules, `needs` and `if`.
  if (value) await convert(context, value);
  return context.errors.getErrors().map((error) => error.message);
}

const files = JSON.parse(readFileSync(0, "utf8"));
Promise.all(files.map(errorsIn)).then((errors) => console.log(JSON.stringify(errors)));
