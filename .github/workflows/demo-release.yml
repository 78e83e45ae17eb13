# The release gate on the demo data. publish.yml calls it before it ships.
name: Demo release gate

on:
  workflow_call:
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
      contents: read
      actions: read # to read the state
    steps:
      - uses: actions/checkout@v7
        with:
          persist-credentials: false

      - name: Stand in for a production export
        run: jq -c '.timestamp = (now - 3600 | todate)' evaldrift/demo/prod-healthy.jsonl > prod.jsonl

      - uses: ./
        with:
          eval: evaldrift/demo/eval.jsonl
          prod: prod.jsonl
          results: evaldrift/demo/results.jsonl
          window: 7d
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
