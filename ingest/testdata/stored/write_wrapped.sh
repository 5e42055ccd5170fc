#!/usr/bin/env bash
# Writes the load state that format1_test.go opens: a compressed file and one with
# a footer, each appended to an Iceberg table by version 1 of the format.
#
#   write_wrapped.sh BERTH FOLDER
set -euo pipefail
berth=$1 out=$(realpath "$2") root=/tmp/wrapped
mkdir $root && cd $root && mkdir in lake
trap 'rm -r $root' EXIT

cat >berth.json <<'JSON'
{"connections": {"local": {"connector": "local", "root": "."}, "lake": {"connector": "local", "root": "lake"}},
 "loads": {
  "compressed": {"path": "in/a.*", "to": "lake.compressed", "mode": "append", "settle": "0s"},
  "footer": {"path": "in/b.*", "to": "lake.footer", "mode": "append", "settle": "0s", "skip_footer": 1}
}}
JSON
printf '%s\n' k 1 2 | gzip -n >in/a.csv.gz
printf '%s\n' k 1 2 total=2 >in/b.csv
touch -d 2024-04-01T00:00Z in/*
"$berth" sync
echo 3 | gzip -n >>in/a.csv.gz
touch -d 2024-04-02T00:00Z in/a.csv.gz
"$berth" sync

tar --owner=0 --group=0 --numeric-owner -czf "$out/wrapped.tar.gz" in lake
