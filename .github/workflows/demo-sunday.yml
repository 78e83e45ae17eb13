# The Sunday check on the demo data, with its state in artifacts.
name: Demo Sunday check

on:
  schedule:
    - cron: "17 6 * * 0"
  workflow_dispatch:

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

      - name: Stand in for a production export
        run: jq -c '.timestamp = (now - 3600 | todate)' evaldrift/demo/prod-healthy.jsonl > prod.jsonl

      - uses: ./
        with:
          eval: evaldrift/demo/eval.jsonl
          prod: prod.jsonl
          results: evaldrift/demo/results.jsonl
          window: 7d
          state: artifact:evaldrift-state
          slack-webhook: ${{ secrets.SLACK_WEBHOOK }}

      - name: Keep the state and the report
        if: always()
        uses: actions/upload-artifact@v7
        with:
          name: evaldrift-state
          path: evaldrift-report
