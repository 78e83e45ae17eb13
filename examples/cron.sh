#!/usr/bin/env bash
# The Sunday check on a machine of your own. Nothing leaves it but the Slack alert.
#   17 6 * * 0  /srv/search/cron.sh >> /var/log/evaldrift.log 2>&1
# cron starts with almost no environment, so cron.env sets PATH (with evaldrift on it),
# LOGS_DATABASE_URL and EVALDRIFT_SLACK_WEBHOOK. Let only its owner read it.
set -euo pipefail
cd "$(dirname "$0")"
set -a
# shellcheck source=/dev/null
. ./cron.env
set +a

umask 077
work=$(mktemp -d)
trap 'rm -rf "$work"' EXIT

# If a step fails, evaldrift still runs, to report the missing file and to alert.
scripts/export_prod.sh 7 "$work/prod.csv" || true
python3 scripts/run_eval.py evals/golden.jsonl "$work/results.jsonl" || true

evaldrift run --eval evals/golden.jsonl --prod "$work/prod.csv" --window 7d \
  --results "$work/results.jsonl" --out evaldrift-report --state evaldrift-report
