# Written by scripts/generate.py from evaldrift/app/settings.py.
name: evaldrift (full)
description: Check that your eval set still represents production, and gate releases.
branding:
  icon: activity
  color: orange
inputs:
  command:
    description: "`run`, `compare` or `refresh`."
    default: "run"
  config:
    description: "The YAML file to read these settings from, or `none` to read no file. Default: `.evaldrift/config.yml`."
    default: "(not set)"
  eval:
    description: "The eval set: a path, glob, folder, https URL or artifact:NAME."
    default: "(not set)"
  prod:
    description: "The sample of production queries: a path, glob, folder, https URL or artifact:NAME."
    default: "(not set)"
  results:
    description: "Your system's results on each eval query, which the release gate judges. For `compare`, list the results of each system."
    default: "(not set)"
  qrels:
    description: "The judgements of which documents are relevant to each query, if they are in a file of their own."
    default: "(not set)"
  corpus:
    description: "Your documents: rows with an id and a text, or a folder of text files. `label` searches them, and the audit finds eval queries that name other documents."
    default: "(not set)"
  baseline:
    description: "Earlier results to compare with, instead of those that are kept in `state`."
    default: "(not set)"
  eval-embeddings:
    description: "A .npy file of your own embeddings, with one row for each eval query."
    default: "(not set)"
  prod-embeddings:
    description: "A .npy file of your own embeddings, with one row for each production query."
    default: "(not set)"
  auth-header:
    description: "An HTTP header to send when an input is a URL, written as `Name: value`."
    default: "(not set)"
  github-token:
    description: "The GitHub token that is used to read artifacts and to comment on the pull request."
    default: "${{ github.token }}"
  model:
    description: "The embedding model, or `none` to use no model. Left unset, a multilingual one is used for traffic that is not in English. The `/full` action also takes any Hugging Face model name or a folder. Default: `sentence-transformers/all-MiniLM-L6-v2`."
    default: "(not set)"
  cache:
    description: "The folder in which embeddings are cached, or `none` to cache nothing. Default: `~/.cache/evaldrift`."
    default: "(not set)"
  query-field:
    description: "The field that holds the query, such as `input.question`, or the column's number if there is no header. Separate alternatives with commas."
    default: "(not set)"
  id-field:
    description: "The field that holds the query's id."
    default: "(not set)"
  time-field:
    description: "The field that holds the time of a production query."
    default: "(not set)"
  label-field:
    description: "The field that holds the query's intent label."
    default: "(not set)"
  cluster-field:
    description: "The field that holds your own cluster name. It replaces the clusters that K-Means would find."
    default: "(not set)"
  score-field:
    description: "The field that holds a score that you computed yourself. It is gated as the metric `score`."
    default: "(not set)"
  user-field:
    description: "The field that holds the id of the user who sent a production query."
    default: "(not set)"
  conversation-field:
    description: "The field that holds the id of the query's conversation."
    default: "(not set)"
  feedback-field:
    description: "The field that holds the user's rating of a production answer."
    default: "(not set)"
  where:
    description: "Conditions that a production row must meet to be used."
    default: "(not set)"
  strip-pattern:
    description: "A regular expression whose matches are removed from every query, such as the text of a prompt template."
    default: "(not set)"
  date-order:
    description: "How to read a date such as 01/02/2026: `dmy` if the day comes first, or `mdy` if the month does."
    default: "(not set)"
  variant:
    description: "The prompt or provider to gate, if results hold several."
    default: "(not set)"
  window:
    description: "How far back to read the production log, such as `7d`, or `all`. By default, the log's latest 30 days are used."
    default: "(not set)"
  as-of:
    description: "The date or time to treat as the present."
    default: "(not set)"
  max-age:
    description: "Production data older than this cannot pass as current. Default: `14d`."
    default: "(not set)"
  sample-size:
    description: "The number of production queries to sample. Default: `5000`."
    default: "(not set)"
  seed:
    description: "The seed for every random choice. Default: `0`."
    default: "(not set)"
  threshold:
    description: "The most traffic that may be untested, such as `25%`. Without a percent sign, it is the lowest overlap allowed, and 0.6 is the same as 25%. Default: `0.6`."
    default: "(not set)"
  verdict-from:
    description: "What the overlap is measured from: `traffic` for the share of production traffic that the eval set covers, or `words` for the raw Jaccard overlap of their words. Default: `traffic`."
    default: "(not set)"
  max-centroid:
    description: "The largest cosine distance allowed between the mean embeddings of the eval set and of production. Default: `0.3`."
    default: "(not set)"
  max-length:
    description: "The largest distance allowed between the lengths of eval queries and of production queries, in words. Default: `5.0`."
    default: "(not set)"
  max-intent:
    description: "The largest distance allowed between the mix of intents in the eval set and in production. Default: `0.15`."
    default: "(not set)"
  intents:
    description: "Your own intent classes, as lines of `name: description` or the path of a YAML file of them."
    default: "(not set)"
  scope:
    description: "The file that holds your rulings on topics, such as which are out of scope. `evaldrift review` writes it. Default: `.evaldrift/scope.yml`."
    default: "(not set)"
  metric:
    description: "The metrics to gate, separated by commas. By default they are those that the results allow, such as `ndcg@10`, `correctness` and `faithfulness`."
    default: "(not set)"
  score-range:
    description: "The scale of scores that you computed yourself, so that they can be mapped to 0\u20131. Give one scale such as `1-5`, or a list such as `metric=0-100`. `feedback=0-4` gives the scale of users' ratings."
    default: "(not set)"
  lower-is-better:
    description: "The metrics where a smaller value is better. Write `NAME=false` where a larger one is, or `none` if that holds for all. Names such as `toxicity` and `latency` need no setting."
    default: "(not set)"
  min-score:
    description: "The lowest score allowed, or the highest where lower is better. Give a number, or a list of `metric=number`. The default is 0.70, but generation metrics have their own."
    default: "(not set)"
  max-drop:
    description: "The largest change for the worse that is allowed against the baseline. Give a number, a share such as `10%`, or a list of `metric=\u2026`. The default is 0.01, and 10% for latency and cost."
    default: "(not set)"
  drop-rule:
    description: "What happens when a score is past its limit. `fixed` fails, and `noise-aware` only warns if noise could explain it. `auto` is `fixed` for retrieval metrics and `noise-aware` for the rest. Default: `auto`."
    default: "(not set)"
  clusters:
    description: "The number of clusters that K-Means divides the eval queries into. Default: `5`."
    default: "(not set)"
  min-cluster-size:
    description: "The fewest queries that a cluster needs to be gated alone. Smaller clusters are pooled and gated together. Default: `5`."
    default: "(not set)"
  max-unscored:
    description: "How many queries may go without a score. Give a count, or a share such as `2%`. Default: `0`."
    default: "(not set)"
  judge:
    description: "The judge that scores generated answers: `embedding`, `local` or `claude`. By default it is `local`, unless the results already hold that score."
    default: "(not set)"
  judge-traffic:
    description: "The number of production answers to judge, if the log holds answers. 0 turns this off. Default: `50`."
    default: "(not set)"
  anthropic-api-key:
    description: "The Anthropic API key that is used to call Claude."
    default: "(not set)"
  claude-model:
    description: "The Claude model to call. Default: `claude-haiku-5-5`."
    default: "(not set)"
  claude-rows:
    description: "The rows that Claude judges: `all`, or `high-stakes` to leave the other rows to the local judge. Default: `all`."
    default: "(not set)"
  claude-max-calls:
    description: "The most calls to Claude for each task, such as judging answers or naming topics. Default: `1000`."
    default: "(not set)"
  claude-deadline:
    description: "The most seconds to wait for Claude on each task, such as judging answers or naming topics. Default: `600`."
    default: "(not set)"
  claude-labels:
    description: "The tasks for which production text is sent to Claude: `topics` to name topics, `intents` to label intents, `coverage` to rule on doubtful topics, and `answers` to judge answers."
    default: "(not set)"
  reranker-scores:
    description: "The reranker's score for the top result of each query, if those scores are in a file of their own."
    default: "(not set)"
  reranker-field:
    description: "The field that holds the reranker's score. By default it is `reranker_score`."
    default: "(not set)"
  reranker-baseline:
    description: "The mean reranker score at launch. By default it is recorded from the first run."
    default: "(not set)"
  max-reranker-drop:
    description: "The largest fall allowed from the mean reranker score at launch. Default: `0.05`."
    default: "(not set)"
  out:
    description: "The folder that the reports and the state are written to. Default: `evaldrift-report`."
    default: "(not set)"
  fail-on:
    description: "The checks that may fail the run. Give `all`, `none`, or a list of single checks and groups (`drift`, `floor`, `regression`, `reranker`, `satisfaction`). Default: `all`."
    default: "(not set)"
  on-unknown:
    description: "What to do when a check could not be judged: `warn`, or `fail` to exit with code 2. Default: `warn`."
    default: "(not set)"
  waivers:
    description: "The file that excuses known failures, and accepts intended falls. Default: `.evaldrift/waivers.yml`."
    default: "(not set)"
  show-examples:
    description: "Whether to quote production queries, answers and passages in what is published. Default: `false`."
    default: "(not set)"
  comment:
    description: "Whether to comment on the pull request. Default: `true`."
    default: "(not set)"
  matrix:
    description: "The job's matrix values, so that each matrix job has its own comment. The action fills this in."
    default: "${{ toJSON(matrix) }}"
  slack-webhook:
    description: "The URL of the Slack webhook that alerts are sent to."
    default: "(not set)"
  slack-on:
    description: "When to send a Slack alert: `always`, or `breach` for a run that breaches a threshold, could not judge, or has recovered. Default: `breach`."
    default: "(not set)"
  state:
    description: "Where the baseline and the history are kept between runs: `branch:NAME`, `artifact:NAME`, or a folder such as the one that `out` names."
    default: "(not set)"
  name:
    description: "A name that keeps this step's state and comment apart from those of other steps. By default it is the value of `eval`."
    default: "(not set)"
  baseline-from:
    description: "Which baseline to compare with: `branch` for the branch's, or `release` for the last passing release too. `auto` is `release` on tags and releases, and `branch` otherwise. Default: `auto`."
    default: "(not set)"
  keep-baseline:
    description: "Whether to leave the baseline as it is after this run. Set it for a merge request on a CI system that evaldrift does not recognise. Default: `false`."
    default: "(not set)"
  accept-regression:
    description: "Your reason for accepting a regression as the new baseline. It counts only in a run that was started by hand."
    default: "(not set)"
  count:
    description: "The number of queries to propose. By default, it is as many as it takes for the verdict to be Fresh."
    default: "(not set)"
  to:
    description: "The file that the proposed queries are written to."
    default: "(not set)"
  strategy:
    description: "How to choose the queries: `gaps` starts with what the eval set misses, and `sample` takes a plain representative sample. Default: `gaps`."
    default: "(not set)"
outputs:
  status:
    description: "pass, warn or fail."
  verdict:
    description: "fresh, aging, stale, rotting or unknown."
  overlap:
    description: "Overlap with production, from 0 to 1. Empty when not measured."
  uncovered-share:
    description: "Share of traffic that the eval set misses. Empty when not measured."
  report-path:
    description: "report.json, as the next step can open it. For refresh, the proposed file."
runs:
  using: docker
  image: ../full.Dockerfile
