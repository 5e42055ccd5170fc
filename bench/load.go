package main

import (
	"encoding/json"
	"errors"
	"fmt"
	"net/url"
	"os"
	"path/filepath"
	"strings"

	"github.com/berthdata/berth/connector"
	_ "github.com/berthdata/berth/connector/duckdb"
	_ "github.com/berthdata/berth/connector/postgres"
	"github.com/berthdata/berth/effects"
	"github.com/berthdata/berth/formats"
	"github.com/berthdata/berth/ingest"
)

const (
	loadFolder = "out/load"
	duckdbFile = `{"connector": "duckdb", "path": "` + loadFolder + `/ours.duckdb"}`
)

func (s *suite) loadJobs() []job {
	jobs := []job{
		{name: "Load 10,000 unchanged files", target: 0.5, prepare: func() (comparison, error) { return s.unchangedComparison(10_000) }},
		{name: "Load a CSV folder, duckdb", target: 1, prepare: s.duckdbComparison},
	}
	if s.postgres != "" {
		jobs = append(jobs, job{name: "Load a CSV folder, postgres", target: 1, prepare: s.postgresComparison})
	}
	return jobs
}

func (s *suite) emptyLoadFolder() error {
	return errors.Join(os.RemoveAll(s.berth.path(loadFolder)), os.MkdirAll(s.berth.path(loadFolder), 0o777))
}

func (s *suite) duckdbComparison() (comparison, error) {
	c, folder, err := s.firstLoad(duckdbFile, s.emptyLoadFolder)
	c.peerJob = request{Job: "folder.load_into_duckdb", Path: folder, Columns: mixed.columns()}
	return c, err
}

// postgresComparison loads a folder into PostgreSQL, against psql's \copy. To be fair, psql's
// table also has Berth's tracking columns, filled with defaults.
func (s *suite) postgresComparison() (comparison, error) {
	server, err := url.Parse(s.postgres)
	if err != nil {
		return comparison{}, err
	}
	password, _ := server.User.Password()
	psql := func(database string, statements ...string) func() error {
		c := &command{"psql", []string{"-v", "ON_ERROR_STOP=1", server.JoinPath(database).String()}}
		for _, statement := range statements {
			c.args = append(c.args, "-c", statement)
		}
		return c.run
	}
	drop := `DROP DATABASE IF EXISTS berth_bench WITH (FORCE)`
	reset := func() error {
		return errors.Join(s.emptyLoadFolder(), psql("postgres", drop, "CREATE DATABASE berth_bench", "CHECKPOINT")())
	}
	c, folder, err := s.firstLoad(fmt.Sprintf(`{"connector": "postgres", "host": %q, "port": %s, "user": %q, "password": {"env": "BENCH_PASSWORD"},
		"database": "berth_bench", "plans": %q}`, server.Hostname(), server.Port(), server.User.Username(), loadFolder), reset)
	statements := []string{"BEGIN", `CREATE TABLE t (id bigint, customer_id bigint, status text, amount numeric(12,2), score float8, gift bool,
		due date, placed_at timestamptz, note text, _file text DEFAULT 'orders-3000000/000/000000.csv', _file_modified timestamptz DEFAULT now(),
		_file_date date, _loaded_at timestamptz DEFAULT now(), _deleted bool DEFAULT false)`}
	files, _ := filepath.Glob(folder + "/*/*.csv")
	for _, file := range files {
		statements = append(statements, fmt.Sprintf(`\copy t (%s) FROM '%s' CSV HEADER`, strings.Join(mixed.columns().Names(), ","), strings.ReplaceAll(file, "'", "''")))
	}
	c.baselines = []variant{{name: `\copy`, reset: reset, run: psql("berth_bench", append(statements, "COMMIT")...)}}
	c.cleanUp = func() { _ = psql("postgres", drop)() } // The next run drops it too.
	return c, errors.Join(err, os.Setenv("BENCH_PASSWORD", password))
}

// firstLoad returns Berth's variants for loading 30 CSV files into an empty database, and the folder of those files.
func (s *suite) firstLoad(destination string, reset func() error) (comparison, string, error) {
	d := s.inputs.large(mixed)
	name := fmt.Sprint("orders-", d.size)
	want, err := d.digest()
	l := loadSetup{s.berth, ingest.Load{Path: name + "/*/*.csv", Table: "t", Options: formats.Options{Columns: d.columns()}}}
	verify := func() error {
		return l.withConnections(func(_ connector.Connector, to effects.Checkpointer) error {
			run, err := to.Begin(s.berth.ctx, connector.RunOptions{})
			if err != nil {
				return err
			}
			rows, err := run.Read(s.berth.ctx, connector.Scan{Source: "t", Columns: d.columns().Names()})
			if err != nil {
				return err
			}
			return want.matches(digestOf(rows, d.columns()))
		})
	}
	return comparison{
		checkPeer: want.checkIPCFile(d.columns()),
		variants:  []variant{{name: "Go", reset: reset, verify: verify, run: func() error { return l.withConnections(l.run) }}, l.command().variant(reset, verify)},
	}, s.berth.path(name), errors.Join(err, s.inputs.split(d, 30, name, "csv"), l.configure(destination))
}

// unchangedComparison times a load that finds no new files. The baseline is a listing of the same files.
func (s *suite) unchangedComparison(files int) (comparison, error) {
	l := loadSetup{s.berth, ingest.Load{Path: "arrived/*/*.csv", Table: "t"}}
	const rowsPerFile = 10
	err := errors.Join(
		s.inputs.split(dataset{mixed, rowsPerFile * files}, files, "arrived", "csv"),
		s.emptyLoadFolder(),
		l.configure(duckdbFile),
		l.withConnections(l.run), // After this first load, every file is unchanged.
	)
	if err != nil {
		return comparison{}, err
	}
	connections, err := connector.Load(s.berth.path("berth.json"))
	return comparison{
		baselines: []variant{{name: "our listing", run: func() error { return s.berth.checkListing(l.Path, files) }}},
		variants: []variant{
			l.command().variant(nil, nil), // The command must run first, because only one process can have the DuckDB file open.
			{name: "Go", run: func() error { return l.run(connections["local"], connections["dest"].(effects.Checkpointer)) }},
		},
		cleanUp: func() { connections.Close() },
	}, err
}

// A loadSetup is a load from the connection "local" into the connection "dest".
type loadSetup struct {
	berth *berth
	ingest.Load
}

// configure writes a berth.json with the load, given the JSON of the connection "dest".
func (l loadSetup) configure(destination string) error {
	entry, err := json.Marshal(struct {
		ingest.Load
		To string `json:"to"`
	}{l.Load, "dest"})
	config := fmt.Appendf(nil, `{"connections": {"local": {"connector": "local", "root": "."}, "dest": %s}, "loads": {"t": %s}}`, destination, entry)
	return errors.Join(err, os.WriteFile(l.berth.path("berth.json"), config, 0o666))
}

func (l loadSetup) command() *command {
	return &command{l.berth.executable, []string{"-c", l.berth.path("berth.json"), "sync"}}
}

// withConnections opens the connections of that berth.json, calls use, and closes them.
func (l loadSetup) withConnections(use func(from connector.Connector, to effects.Checkpointer) error) error {
	connections, err := connector.Load(l.berth.path("berth.json"))
	if err != nil {
		return err
	}
	return errors.Join(use(connections["local"], connections["dest"].(effects.Checkpointer)), connections.Close())
}

func (l loadSetup) run(from connector.Connector, to effects.Checkpointer) error {
	_, err := ingest.Run(l.berth.ctx, from, to, l.Load)
	return err
}
