# Drift alone, over the last 24 hours, for products with enough traffic in a day.
name: Daily drift

on:
  schedule:
    - cron: "23 5 * * *"
  workflow_dispatch:

concurrency:
  group: evaldrift-daily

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
        run: bash scripts/export_prod.sh 1 build/prod.csv
        env:
          LOGS_DATABASE_URL: ${{ secrets.LOGS_DATABASE_URL }}

      - uses: OWNER/evaldrift@v1
        with:
          eval: evals/golden.jsonl
          prod: build/prod.csv
          window: 24h
          state: artifact:evaldrift-daily
          slack-webhook: ${{ secrets.SLACK_WEBHOOK }}

      - name: Keep the state and the report
        if: always()
        uses: actions/upload-artifact@v7
        with:
          name: evaldrift-daily
          path: evaldrift-report
