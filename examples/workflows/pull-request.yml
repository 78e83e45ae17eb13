# Only a regression blocks a pull request: its author caused neither drift nor an old low score.
# A push to the default branch renews the baseline.
name: Evals

on:
  pull_request:
  push:
    branches: [main]
  workflow_dispatch:
    inputs:
      accept-regression:
        description: To accept a regression as the new baseline, give the reason
        type: string

# Runs on main take turns with the Sunday run, since both extend one state.
concurrency:
  group: evaldrift-${{ github.ref }}
  cancel-in-progress: ${{ github.event_name == 'pull_request' }}

permissions: {}

jobs:
  evaldrift:
    runs-on: ubuntu-latest
    timeout-minutes: 30
    permissions:
      contents: read
      actions: read # to read the state
      pull-requests: write # to comment
    steps:
      - uses: actions/checkout@v7
        with:
          persist-credentials: false

      - name: Export production queries
        continue-on-error: true # A fork has no secrets: drift is unknown, and the gate still runs.
        run: bash scripts/export_prod.sh 7 build/prod.csv
        env:
          LOGS_DATABASE_URL: ${{ secrets.LOGS_DATABASE_URL }}

      - name: Run the eval set
        run: python3 scripts/run_eval.py evals/golden.jsonl build/results.jsonl

      - uses: OWNER/evaldrift@v1
        with:
          eval: evals/golden.jsonl
          prod: build/prod.csv
          results: build/results.jsonl
          fail-on: regression
          state: artifact:evaldrift-state
          accept-regression: ${{ inputs.accept-regression }}

      - name: Keep the state and the report
        if: always()
        uses: actions/upload-artifact@v7
        with:
          name: evaldrift-state
          path: evaldrift-report
