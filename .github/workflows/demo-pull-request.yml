# The pull request gate on the demo data, with its state in artifacts.
name: Demo pull request gate

on:
  pull_request:
  push:
    branches: [main]
  workflow_dispatch:
    inputs:
      accept-regression:
        description: To accept a regression as the new baseline, give the reason
        type: string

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

      - uses: ./
        with:
          eval: evaldrift/demo/eval.jsonl
          prod: evaldrift/demo/prod-healthy.jsonl
          results: evaldrift/demo/results.jsonl
          fail-on: regression
          state: artifact:evaldrift-state
          accept-regression: ${{ inputs.accept-regression }}

      - name: Keep the state and the report
        if: always()
        uses: actions/upload-artifact@v7
        with:
          name: evaldrift-state
          path: evaldrift-report
