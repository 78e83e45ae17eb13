#!/usr/bin/env bash
# Export recent production queries from PostgreSQL: export_prod.sh DAYS FILE
# Replace the query with your own. Add a reranker_score column to turn on the reranker watch.
set -euo pipefail
days=$1 file=$2
: "${LOGS_DATABASE_URL:?is not set. Pull requests from forks get no secrets.}"

mkdir -p "$(dirname "$file")"
trap 'rm -f "$file.part"' EXIT
rm -f "$file" # If the export fails, neither an older one nor half of this one may be judged.
psql "$LOGS_DATABASE_URL" --no-psqlrc --csv --set ON_ERROR_STOP=1 --set days="$days" \
  > "$file.part" <<'SQL'
select created_at as timestamp, query
from search_log
where created_at > now() - make_interval(days => :days)
order by created_at;
SQL
mv "$file.part" "$file"
