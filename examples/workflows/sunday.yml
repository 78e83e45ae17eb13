# Drift over the last 7 days, a line of history, an alert if needed, and a fresh baseline.
name: Sunday evals

on:
  schedule:
    - cron: "17 6 * * 0"
  workflow_dispatch:

# The same group as pushes to main, since both extend one state.
concurrency:
  group: evaldrift-${{ github.ref }}

permissions: {}

jobs:
  evaldrift:
    runs-on: ubuntu-latest
    timeout-minutes: 30
    permissions:
      contents: read
      actions: read # to read the state
    steps:
      - uses: actions/checkout@v7
        with:
          persist-credentials: false

      - name: Export production queries
        continue-on-error: true # evaldrift reports the missing file, and alerts
        run: bash scripts/export_prod.sh 7 build/prod.csv
        env:
          LOGS_DATABASE_URL: ${{ secrets.LOGS_DATABASE_URL }}

      - name: Run the eval set
        run: python3 scripts/run_eval.py evals/golden.jsonl build/results.jsonl

      - uses: OWNER/evaldrift@v1
        if: ${{ !cancelled() }} # A run that could not judge must alert too.
        with:
          eval: evals/golden.jsonl
          prod: build/prod.csv
          window: 7d
          results: build/results.jsonl
          state: artifact:evaldrift-state
          slack-webhook: ${{ secrets.SLACK_WEBHOOK }}

      - name: Keep the state and the report
        if: always()
        uses: actions/upload-artifact@v7
        with:
          name: evaldrift-state
          path: evaldrift-report
