# Propose production queries for the eval set, in a draft pull request.
# It commits what customers typed, so it runs only in a private repository.
name: Refresh the eval set

on:
  workflow_dispatch:

concurrency:
  group: evaldrift-refresh

permissions: {}

jobs:
  refresh:
    if: github.event.repository.private
    runs-on: ubuntu-latest
    timeout-minutes: 30
    permissions:
      contents: write # to push the branch
      pull-requests: write # to open the pull request
    steps:
      - uses: actions/checkout@v7
        with:
          persist-credentials: false

      - name: Export production queries
        run: bash scripts/export_prod.sh 30 build/prod.csv
        env:
          LOGS_DATABASE_URL: ${{ secrets.LOGS_DATABASE_URL }}

      - run: rm -f evals/proposed.jsonl # refresh does not overwrite rows that someone may have edited

      - uses: OWNER/evaldrift@main # Copy this line from the workflow that `init` wrote.
        with:
          command: refresh
          eval: evals/golden.jsonl
          prod: build/prod.csv
          count: 50
          to: evals/proposed.jsonl

      - name: Open the pull request
        run: |
          if [ ! -s evals/proposed.jsonl ] || [ -z "$(git status --porcelain evals/proposed.jsonl)" ]; then
            echo "Nothing new to propose."
            exit 0
          fi
          git switch --create "refresh-evals-$GITHUB_RUN_ID-$GITHUB_RUN_ATTEMPT"
          git add evals/proposed.jsonl
          git -c user.name='github-actions[bot]' \
            -c user.email='github-actions[bot]@users.noreply.github.com' \
            commit --message "Propose eval queries from production"
          gh auth setup-git
          git push --set-upstream origin HEAD
          gh pr create --draft --base "$GITHUB_REF_NAME" --title "Refresh the eval set" --body \
            "Remove personal data, add relevant_ids, and move the rows to evals/golden.jsonl."
        env:
          GH_TOKEN: ${{ github.token }}
