# Written by scripts/generate.py from evaldrift/settings.py.
name: evaldrift
description: Check that your eval set still represents production, and gate releases.
branding:
  icon: activity
  color: orange
inputs:
  command:
    description: "`run` or `refresh`."
    default: "run"
  eval:
    description: "The eval set: a path, glob, folder, https URL or artifact:NAME."
    default: "(not set)"
  prod:
    description: "The production sample, from any of the same sources."
    default: "(not set)"
  results:
    description: "Per-query results. Turns on the release gate."
    default: "(not set)"
  qrels:
    description: "Relevance judgements, if they are in a file of their own."
    default: "(not set)"
  baseline:
    description: "Results to compare with, instead of those in the state."
    default: "(not set)"
  eval-embeddings:
    description: "Ready-made .npy embeddings, a row per eval query."
    default: "(not set)"
  prod-embeddings:
    description: "Ready-made .npy embeddings, a row per production query."
    default: "(not set)"
  auth-header:
    description: "Header for a URL input, as `Name: value`."
    default: "(not set)"
  github-token:
    description: "Reads artifacts and writes the PR comment."
    default: "${{ github.token }}"
  model:
    description: "Embedding model: a hub name, a folder or `none`."
    default: "sentence-transformers/all-MiniLM-L6-v2"
  cache:
    description: "Folder for the embedding cache, or `none`."
    default: "~/.cache/evaldrift"
  query-field:
    description: "Path to the query. A comma list gives alternatives."
    default: "(not set)"
  id-field:
    description: "Path to the query's id."
    default: "(not set)"
  time-field:
    description: "Path to the time of a production query."
    default: "(not set)"
  label-field:
    description: "Path to the intent label."
    default: "(not set)"
  cluster-field:
    description: "Path to your own cluster name, instead of K-Means."
    default: "(not set)"
  score-field:
    description: "Path to a ready score, gated as the metric `score`."
    default: "(not set)"
  where:
    description: "Filter that production rows must pass."
    default: "(not set)"
  strip-pattern:
    description: "Regular expression cut from every query, such as a template."
    default: "(not set)"
  date-order:
    description: "`dmy` or `mdy`, for dates such as 01/02/2026."
    default: "(not set)"
  variant:
    description: "The prompt or provider to gate, if results hold several."
    default: "(not set)"
  window:
    description: "Span of production to use, such as `7d`. All rows by default; `30d` for refresh."
    default: "(not set)"
  as-of:
    description: "Date or time to use as now."
    default: "(not set)"
  max-age:
    description: "Production data older than this cannot pass as current."
    default: "14d"
  sample-size:
    description: "Production queries to sample."
    default: "5000"
  seed:
    description: "Seed for everything random."
    default: "0"
  threshold:
    description: "Least overlap with production."
    default: "0.6"
  verdict-from:
    description: "`traffic`, or `words` to judge by the raw word Jaccard."
    default: "traffic"
  max-centroid:
    description: "Largest centroid distance."
    default: "0.3"
  max-length:
    description: "Largest length distance, in words."
    default: "5.0"
  max-intent:
    description: "Largest intent distance."
    default: "0.15"
  intents:
    description: "Your intent classes: lines of `name: description`, or a YAML file of them."
    default: "(not set)"
  metric:
    description: "Metrics to gate, as a comma list. By default `ndcg@10`, and `faithfulness` for answers."
    default: "(not set)"
  min-score:
    description: "Floor: a number, or a list of `metric=number`. 0.70 by default; generation has its own."
    default: "(not set)"
  max-drop:
    description: "Largest fall from the baseline: a number, or a list of `metric=number`."
    default: "0.01"
  drop-rule:
    description: "`fixed`, `noise-aware`, or `auto`: fixed for retrieval metrics, noise-aware for the rest."
    default: "auto"
  clusters:
    description: "Number of K-Means clusters."
    default: "5"
  min-cluster-size:
    description: "Smaller clusters are gated as a pool."
    default: "5"
  max-unscored:
    description: "Unscored queries to allow: a count, or a share such as `2%`."
    default: "0"
  judge:
    description: "`embedding`, `local` or `claude`. By default `local`, unless rows hold that score."
    default: "(not set)"
  anthropic-api-key:
    description: "Key for Claude."
    default: "(not set)"
  claude-model:
    description: "The Claude model."
    default: "claude-haiku-5-5"
  claude-rows:
    description: "`all`, or `high-stakes` to leave other rows to the local judge."
    default: "all"
  claude-max-calls:
    description: "Most calls for each job given to Claude."
    default: "1000"
  claude-deadline:
    description: "Seconds for each job given to Claude."
    default: "600"
  claude-labels:
    description: "`topics`, `intents` or both: send production queries to Claude to name or label them."
    default: "(not set)"
  reranker-scores:
    description: "Top-1 reranker scores, if they are in a file of their own."
    default: "(not set)"
  reranker-field:
    description: "Path to the score; `reranker_score` by default."
    default: "(not set)"
  reranker-baseline:
    description: "Mean score at launch. By default it is recorded from the first run."
    default: "(not set)"
  max-reranker-drop:
    description: "Largest fall from that mean."
    default: "0.05"
  out:
    description: "Folder for the reports and the state."
    default: "evaldrift-report"
  fail-on:
    description: "Groups (`drift`, `floor`, `regression`, `reranker`) or checks that may fail the run, `all` or `none`."
    default: "all"
  on-unknown:
    description: "`warn`, or `fail` to make an unknown check exit 2."
    default: "warn"
  waivers:
    description: "File of waivers."
    default: ".evaldrift/waivers.yml"
  show-examples:
    description: "Quote production queries in what is published."
    default: "false"
  comment:
    description: "Comment on the pull request."
    default: "true"
  matrix:
    description: "Keeps the comments of matrix jobs apart. The action fills it in."
    default: "${{ toJSON(matrix) }}"
  slack-webhook:
    description: "Slack webhook URL for alerts."
    default: "(not set)"
  slack-on:
    description: "`breach` (also could-not-judge and recovery) or `always`."
    default: "breach"
  state:
    description: "`artifact:NAME` or a folder (it may be `out`) with earlier runs' state."
    default: "(not set)"
  name:
    description: "Tells this step's state and comment apart. By default, `eval`."
    default: "(not set)"
  baseline-from:
    description: "`branch`, `release` (the last passing one), or `auto`: `release` on tags and releases."
    default: "auto"
  keep-baseline:
    description: "Never renew the baseline, as for a merge request outside GitHub."
    default: "false"
  accept-regression:
    description: "Reason to accept a regression as the new baseline. Manual runs only."
    default: "(not set)"
  count:
    description: "Queries to propose."
    default: "50"
  to:
    description: "File to write them to."
    default: "(not set)"
  strategy:
    description: "`gaps` fills what is missing first; `sample` is a plain representative sample."
    default: "gaps"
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
    description: "report.json, relative to the workspace. For refresh, the proposed file."
runs:
  using: docker
  image: Dockerfile
