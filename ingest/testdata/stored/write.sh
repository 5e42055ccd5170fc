#!/usr/bin/env bash
# Writes the load state that stored_format_test.go opens: two runs of a load in
# each mode, into Iceberg, DuckDB, PostgreSQL and MySQL.
#
#   write.sh BERTH FOLDER
#
# BERTH is the command as it was released with that version of the format. The
# servers are those of .ci/servers. Never write a released version again.
set -euo pipefail
berth=$1 out=$(realpath "$2") root=/tmp/shop
mkdir $root && cd $root && mkdir in lake
trap 'rm -r $root' EXIT

[[ $BERTH_MYSQL =~ //(.*):(.*)@(.*):(.*) ]]
user=${BASH_REMATCH[1]} host=${BASH_REMATCH[3]} mysql_port=${BASH_REMATCH[4]} postgres_port=${BERTH_POSTGRES##*:}
export MYSQL_PWD=${BASH_REMATCH[2]}
mysql=(--no-defaults -h "$host" -P "$mysql_port" -u "$user")
psql -q "$BERTH_POSTGRES/postgres" -c 'CREATE DATABASE shop'
mariadb "${mysql[@]}" -e 'CREATE DATABASE shop'

loads=
for to in iceberg duckdb postgres mysql; do
	for mode in mirror append replace upsert history; do
		key=$([[ $mode == upsert || $mode == history ]] && echo '["id"]' || echo '[]')
		loads+=${loads:+,}'"'$to-$mode'": {"path": "in/*", "to": "'$to.$mode'", "mode": "'$mode'", "key": '$key', "settle": "0s", "max_rejects": 1, "fields": [{"name": "id", "type": "int64"}]}'
	done
done
server='"host": "'$host'", "database": "shop", "user": "'$user'", "password": {"env": "MYSQL_PWD"}'
cat >berth.json <<JSON
{"connections": {
  "local": {"connector": "local", "root": "."},
  "iceberg": {"connector": "local", "root": "lake"},
  "duckdb": {"connector": "duckdb", "path": "warehouse.duckdb"},
  "postgres": {"connector": "postgres", "port": $postgres_port, $server},
  "mysql": {"connector": "mysql", "port": $mysql_port, $server}
}, "loads": {$loads}}
JSON

deliver() {
	printf '%s\n' 'id;day;amount' "${@:3}" >"in/$1"
	touch -d "$2" "in/$1"
}
deliver a.csv 2024-04-01T00:00Z '1;25/03/2024;1,5'
deliver b.csv 2024-04-01T00:00Z '2;26/03/2024;2,5'
"$berth" sync
rm in/a.csv
deliver b.csv 2024-04-02T00:00Z '2;26/03/2024;2,75'
deliver c.csv 2024-04-02T00:00Z '3;27/03/2024;3,5' 'x;27/03/2024;0,5'
"$berth" sync

tar --owner=0 --group=0 --numeric-owner -czf "$out/root.tar.gz" in lake warehouse.duckdb .berth
pg_dump --no-owner --inserts "$BERTH_POSTGRES/shop" | grep -vE '^(--|\\|$|SET |SELECT pg_catalog)' | sed 's/public\.//g' | gzip -n >"$out/postgres.sql.gz"
mariadb-dump "${mysql[@]}" --compact --hex-blob shop | grep -v '^/\*' | gzip -n >"$out/mysql.sql.gz"
psql -q "$BERTH_POSTGRES/postgres" -c 'DROP DATABASE shop'
mariadb "${mysql[@]}" -e 'DROP DATABASE shop'
