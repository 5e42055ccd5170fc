#!/usr/bin/env bash
# Writes what stored_format_test.go opens: a DuckDB file whose ledger has two
# items, the folder of its plans, and a plan that waits to be applied.
#
#   write.sh BERTH FOLDER
#
# BERTH is the command as it was released with that version of the format.
# Never write a released version again.
set -euo pipefail
berth=$1 out=$(realpath "$2") root=/tmp/people
mkdir $root && cd $root
trap 'rm -r $root' EXIT

echo '{"connections": {"local": {"connector": "local", "root": "."}, "db": {"connector": "duckdb", "path": "people.duckdb"}}}' >berth.json
printf 'id,name\n1,ada\n' >created.csv
printf 'id,name\n2,bo\n' >appended.csv
printf 'id,name\n2,bob\n3,eve\n' >upserted.csv
"$berth" create db.people --from created.csv --key id --yes
"$berth" append db.people --from appended.csv --plan applied.json
"$berth" apply applied.json --yes
"$berth" upsert db.people --from upserted.csv --plan waiting.json
tar --owner=0 --group=0 --numeric-owner -czf "$out/root.tar.gz" people.duckdb .berth applied.json waiting.json
