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
    description: "File of these settings, or `none`. Default: `.evaldrift/config.yml`."
    default: "(not set)"
  eval:
    description: "The eval set: a path, glob, folder, https URL or artifact:NAME."
    default: "(not set)"
  prod:
    description: "The production sample, from any of the same sources."
    default: "(not set)"
  results:
    description: "Per-query results, for the gate. For `compare`, a list of them."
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
    description: "Embedding model: `none`, or in the `/full` action any hub name or folder. Default: `sentence-transformers/all-MiniLM-L6-v2`."
    default: "(not set)"
  cache:
    description: "Folder for the embedding cache, or `none`. Default: `~/.cache/evaldrift`."
    default: "(not set)"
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
  user-field:
    description: "Path to the id of the user who sent a production query."
    default: "(not set)"
  conversation-field:
    description: "Path to the id of a query's conversation."
    default: "(not set)"
  feedback-field:
    description: "Path to the user's rating of a production answer."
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
    description: "Span of production to use, such as `7d`, or `all`. By default, the log's latest 30 days."
    default: "(not set)"
  as-of:
    description: "Date or time to use as now."
    default: "(not set)"
  max-age:
    description: "Production data older than this cannot pass as current. Default: `14d`."
    default: "(not set)"
  sample-size:
    description: "Production queries to sample. Default: `5000`."
    default: "(not set)"
  seed:
    description: "Seed for everything random. Default: `0`."
    default: "(not set)"
  threshold:
    description: "Least overlap with production. Default: `0.6`."
    default: "(not set)"
  verdict-from:
    description: "`traffic`, or `words` to judge by the raw word Jaccard. Default: `traffic`."
    default: "(not set)"
  max-centroid:
    description: "Largest centroid distance. Default: `0.3`."
    default: "(not set)"
  max-length:
    description: "Largest length distance, in words. Default: `5.0`."
    default: "(not set)"
  max-intent:
    description: "Largest intent distance. Default: `0.15`."
    default: "(not set)"
  intents:
    description: "Your intent classes: lines of `name: description`, or a YAML file of them."
    default: "(not set)"
  scope:
    description: "Your rulings on topics, as `evaldrift review` writes them. Default: `.evaldrift/scope.yml`."
    default: "(not set)"
  metric:
    description: "Metrics to gate, as a comma list. By default `ndcg@10`, and `faithfulness` for answers."
    default: "(not set)"
  score-range:
    description: "Scale of ready scores, to map them to 0\u20131: `1-5`, or a list of `metric=0-100`."
    default: "(not set)"
  lower-is-better:
    description: "Metrics for which it is, or `none`. Names such as toxicity or latency need no setting."
    default: "(not set)"
  min-score:
    description: "Floor, or ceiling where lower is better: a number, or a list of `metric=number`. 0.70 by default; generation has its own."
    default: "(not set)"
  max-drop:
    description: "Largest change for the worse: a number, a share such as `10%`, or a list of `metric=\u2026`. 0.01 by default, and 10% for latency and cost."
    default: "(not set)"
  drop-rule:
    description: "`fixed`, `noise-aware`, or `auto`: fixed for retrieval metrics, noise-aware for the rest. Default: `auto`."
    default: "(not set)"
  clusters:
    description: "Number of K-Means clusters. Default: `5`."
    default: "(not set)"
  min-cluster-size:
    description: "Smaller clusters are gated as a pool. Default: `5`."
    default: "(not set)"
  max-unscored:
    description: "Unscored queries to allow: a count, or a share such as `2%`. Default: `0`."
    default: "(not set)"
  judge:
    description: "`embedding`, `local` or `claude`. By default `local`, unless rows hold that score."
    default: "(not set)"
  judge-traffic:
    description: "Production answers to judge, where the log has them. 0 turns it off. Default: `50`."
    default: "(not set)"
  anthropic-api-key:
    description: "Key for Claude."
    default: "(not set)"
  claude-model:
    description: "The Claude model. Default: `claude-haiku-5-5`."
    default: "(not set)"
  claude-rows:
    description: "`all`, or `high-stakes` to leave other rows to the local judge. Default: `all`."
    default: "(not set)"
  claude-max-calls:
    description: "Most calls for each job given to Claude. Default: `1000`."
    default: "(not set)"
  claude-deadline:
    description: "Seconds for each job given to Claude. Default: `600`."
    default: "(not set)"
  claude-labels:
    description: "Send production text to Claude: `topics` to name, `intents` to label, `answers` to judge."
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
    description: "Largest fall from that mean. Default: `0.05`."
    default: "(not set)"
  out:
    description: "Folder for the reports and the state. Default: `evaldrift-report`."
    default: "(not set)"
  fail-on:
    description: "Groups (`drift`, `floor`, `regression`, `reranker`, `satisfaction`) or checks that may fail the run, `all` or `none`. Default: `all`."
    default: "(not set)"
  on-unknown:
    description: "`warn`, or `fail` to make an unknown check exit 2. Default: `warn`."
    default: "(not set)"
  waivers:
    description: "File of waivers. Default: `.evaldrift/waivers.yml`."
    default: "(not set)"
  show-examples:
    description: "Quote production queries in what is published. Default: `false`."
    default: "(not set)"
  comment:
    description: "Comment on the pull request. Default: `true`."
    default: "(not set)"
  matrix:
    description: "Keeps the comments of matrix jobs apart. The action fills it in."
    default: "${{ toJSON(matrix) }}"
  slack-webhook:
    description: "Slack webhook URL for alerts."
    default: "(not set)"
  slack-on:
    description: "`breach` (also could-not-judge and recovery) or `always`. Default: `breach`."
    default: "(not set)"
  state:
    description: "Where runs keep their state: `branch:NAME`, `artifact:NAME` or a folder, such as `out`."
    default: "(not set)"
  name:
    description: "Tells this step's state and comment apart. By default, `eval`."
    default: "(not set)"
  baseline-from:
    description: "`branch`, `release` (the last passing one), or `auto`: `release` on tags and releases. Default: `auto`."
    default: "(not set)"
  keep-baseline:
    description: "Never renew the baseline, as for a merge request outside GitHub. Default: `false`."
    default: "(not set)"
  accept-regression:
    description: "Reason to accept a regression as the new baseline. Manual runs only."
    default: "(not set)"
  count:
    description: "Queries to propose. By default, as many as it takes to reach Fresh."
    default: "(not set)"
  to:
    description: "File to write them to."
    default: "(not set)"
  strategy:
    description: "`gaps` fills what is missing first; `sample` is a plain representative sample. Default: `gaps`."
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
