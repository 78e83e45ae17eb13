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

permissions: {}

jobs:
  evaldrift:
    runs-on: ubuntu-latest
    timeout-minutes: 30
    permissions:
      contents: write # to keep the state
    steps:
      - uses: actions/checkout@v7
        with:
          persist-credentials: false

      - name: Run the eval set
        run: python3 scripts/run_eval.py evals/golden.jsonl build/results.jsonl

      - uses: OWNER/evaldrift@main # Copy this line from the workflow that `init` wrote.
        if: ${{ !cancelled() }} # A run that could not judge must alert too.
        with:
          config: none # Its `prod` is not exported here.
          eval: evals/golden.jsonl
          results: build/results.jsonl
          min-score: 0.7 # Copy yours from the config.
          state: branch:evaldrift-hourly
          accept-regression: ${{ inputs.accept-regression }}
          slack-webhook: ${{ secrets.SLACK_WEBHOOK }}
