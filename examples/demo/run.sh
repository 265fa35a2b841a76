#!/usr/bin/env bash
# Usage: run.sh WEIR FOLDER. Loads a small shop into FOLDER, changes it, and loads it again.
set -euo pipefail
weir=$1
here=$(cd "$(dirname "${BASH_SOURCE[0]}")" && pwd)
mkdir -p "$2"
cd "$2"
rm -f shop.duckdb shop.duckdb.wal warehouse.duckdb warehouse.duckdb.wal
cp "$here/shop.yaml" .

say() { printf '\n== %s\n\n' "$1"; }
sql() { duckdb -init /dev/null -cmd "SET autoinstall_known_extensions = false; SET TimeZone = 'UTC'" "$@"; }

say "The manifest, $PWD/shop.yaml"
cat shop.yaml

say "The first run loads everything"
sql shop.duckdb <"$here/first_day.sql"
"$weir" run shop.yaml --now 2020-01-09T12:00:00Z

say "The shop changes"
cat "$here/second_day.sql"
sql shop.duckdb <"$here/second_day.sql"

say "The second run picks up only the changes"
"$weir" run shop.yaml --now 2020-01-10T12:00:00Z

say "The orders that changed, and the history of addresses"
sql warehouse.duckdb "FROM orders WHERE updated_at >= '2020-01-10' ORDER BY id" \
  "SELECT customer, city, _weir_from, _weir_to FROM addresses__history ORDER BY customer, _weir_from"
