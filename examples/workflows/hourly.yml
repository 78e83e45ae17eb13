# Retrieval alone, against the live index, which can change with no commit: a bad reindex shows
# within the hour. It has its own state, so that the live index is never a pull request's baseline.
name: Hourly retrieval

on:
  schedule:
    - cron: "41 * * * *"
  workflow_dispatch:
    inputs:
      accept-regression:
        description: To accept a regression as the new baseline, give the reason
        type: string

concurrency:
  group: evaldrift-hourly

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

      - name: Run the eval set
        run: python3 scripts/run_eval.py evals/golden.jsonl build/results.jsonl

      - uses: OWNER/evaldrift@v1
        if: ${{ !cancelled() }} # A run that could not judge must alert too.
        with:
          eval: evals/golden.jsonl
          results: build/results.jsonl
          state: artifact:evaldrift-hourly
          accept-regression: ${{ inputs.accept-regression }}
          slack-webhook: ${{ secrets.SLACK_WEBHOOK }}

      - name: Keep the state and the report
        if: always()
        uses: actions/upload-artifact@v7
        with:
          name: evaldrift-hourly
          path: evaldrift-report
          retention-days: 7 # Each one holds the whole history.
