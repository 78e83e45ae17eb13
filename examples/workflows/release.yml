# Everything gates, and so does anything that could not be judged. Scores are compared with the
# last passing release, so that small drops cannot add up unseen.
name: Release

on:
  push:
    tags: ["v*"]
  workflow_dispatch: # Run it on the tag.
    inputs:
      accept-regression:
        description: To accept a regression as the new baseline, give the reason
        type: string

concurrency:
  group: evaldrift-release

permissions: {}

jobs:
  evaldrift:
    if: github.ref_type == 'tag' # A trial on a branch must not become the last passing release.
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
        continue-on-error: true # evaldrift reports the missing file, and blocks
        run: bash scripts/export_prod.sh 7 build/prod.csv
        env:
          LOGS_DATABASE_URL: ${{ secrets.LOGS_DATABASE_URL }}

      - name: Run the eval set
        run: python3 scripts/run_eval.py evals/golden.jsonl build/results.jsonl

      - uses: OWNER/evaldrift@v1
        with:
          eval: evals/golden.jsonl
          prod: build/prod.csv
          window: 7d
          results: build/results.jsonl
          on-unknown: fail
          state: artifact:evaldrift-release
          baseline-from: release
          accept-regression: ${{ inputs.accept-regression }}

      - name: Keep the state and the report
        if: always()
        uses: actions/upload-artifact@v7
        with:
          name: evaldrift-release
          path: evaldrift-report

  ship:
    needs: evaldrift
    runs-on: ubuntu-latest
    steps:
      - run: echo "Replace this step with your deployment."
