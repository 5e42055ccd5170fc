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

func loadJobs(b *bench) []job {
	jobs := []job{
		{"Load 10,000 unchanged files", 0.5, func() (contest, error) { return b.unchangedContest(10_000) }},
		{"Load a CSV folder, duckdb", 1, b.duckdbContest},
	}
	if b.postgres != "" {
		jobs = append(jobs, job{"Load a CSV folder, postgres", 1, b.postgresContest})
	}
	return jobs
}

func (b *bench) emptyLoadFolder() error {
	return errors.Join(os.RemoveAll(b.path(loadFolder)), os.MkdirAll(b.path(loadFolder), 0o777))
}

func (b *bench) duckdbContest() (contest, error) {
	c, folder, err := b.firstLoad(duckdbFile, b.emptyLoadFolder)
	c.peers = request{Job: "folder.load_into_duckdb", Path: folder, Columns: mixed.columns()}
	return c, err
}

// postgresContest gives psql's table the tracking columns too, as constants.
func (b *bench) postgresContest() (contest, error) {
	server, err := url.Parse(b.postgres)
	if err != nil {
		return contest{}, err
	}
	password, _ := server.User.Password()
	psql := func(database string, statements ...string) func() error {
		c := &command{"psql", []string{"-v", "ON_ERROR_STOP=1", server.JoinPath(database).String()}}
		for _, s := range statements {
			c.args = append(c.args, "-c", s)
		}
		return c.run
	}
	drop := `DROP DATABASE IF EXISTS berth_bench WITH (FORCE)`
	reset := func() error {
		return errors.Join(b.emptyLoadFolder(), psql("postgres", drop, "CREATE DATABASE berth_bench", "CHECKPOINT")())
	}
	c, folder, err := b.firstLoad(fmt.Sprintf(`{"connector": "postgres", "host": %q, "port": %s, "user": %q, "password": {"env": "BENCH_PASSWORD"},
		"database": "berth_bench", "plans": %q}`, server.Hostname(), server.Port(), server.User.Username(), loadFolder), reset)
	statements := []string{"BEGIN", `CREATE TABLE t (id bigint, customer_id bigint, status text, amount numeric(12,2), score float8, gift bool,
		due date, placed_at timestamptz, note text, _file text DEFAULT 'orders-3000000/000/000000.csv', _file_modified timestamptz DEFAULT now(),
		_file_date date, _loaded_at timestamptz DEFAULT now(), _deleted bool DEFAULT false)`}
	files, _ := filepath.Glob(folder + "/*/*.csv")
	for _, file := range files {
		statements = append(statements, fmt.Sprintf(`\copy t (%s) FROM '%s' CSV HEADER`, strings.Join(mixed.columns().Names(), ","), strings.ReplaceAll(file, "'", "''")))
	}
	c.others = []way{{name: `\copy`, reset: reset, run: psql("berth_bench", append(statements, "COMMIT")...)}}
	c.done = func() { _ = psql("postgres", drop)() } // The next run drops it too.
	return c, errors.Join(err, os.Setenv("BENCH_PASSWORD", password))
}

// firstLoad returns our ways to load 30 files into an empty database, and their folder.
func (b *bench) firstLoad(destination string, reset func() error) (contest, string, error) {
	d := b.large(mixed)
	name := fmt.Sprint("orders-", d.size)
	want, err := d.digest()
	l := loading{b, ingest.Load{Path: name + "/*/*.csv", Table: "t", Options: formats.Options{Columns: d.columns()}}}
	verify := func() error {
		return l.with(func(_ connector.Connector, to effects.Checkpointer) error {
			run, err := to.Begin(b.ctx, connector.RunOptions{})
			if err != nil {
				return err
			}
			rows, err := run.Read(b.ctx, connector.Scan{Source: "t", Columns: d.columns().Names()})
			if err != nil {
				return err
			}
			return want.matches(digestOf(rows, d.columns()))
		})
	}
	return contest{
		check: want.inStream(d.columns()),
		ways:  []way{{name: "Go", reset: reset, verify: verify, run: func() error { return l.with(l.run) }}, l.command().way(reset, verify)},
	}, b.path(name), errors.Join(err, b.split(d, 30, name, "csv"), l.configure(destination))
}

// unchangedContest sets a load with nothing to do, on open connections, against a listing.
func (b *bench) unchangedContest(files int) (contest, error) {
	l := loading{b, ingest.Load{Path: "arrived/*/*.csv", Table: "t"}}
	if err := errors.Join(b.split(dataset{mixed, 10 * files}, files, "arrived", "csv"), b.emptyLoadFolder(), l.configure(duckdbFile), l.with(l.run)); err != nil {
		return contest{}, err
	}
	open, err := connector.Load(b.path("berth.json"))
	return contest{
		others: []way{{name: "our listing", run: func() error { return b.list(l.Path, files) }}},
		ways: []way{
			l.command().way(nil, nil), // It comes first, since one process at a time has the file.
			{name: "Go", run: func() error { return l.run(open["local"], open["dest"].(effects.Checkpointer)) }},
		},
		done: func() { open.Close() },
	}, err
}

// A loading is a load from the connection "local" into "dest".
type loading struct {
	b *bench
	ingest.Load
}

func (l loading) configure(destination string) error {
	entry, err := json.Marshal(struct {
		ingest.Load
		To string `json:"to"`
	}{l.Load, "dest"})
	config := fmt.Appendf(nil, `{"connections": {"local": {"connector": "local", "root": "."}, "dest": %s}, "loads": {"t": %s}}`, destination, entry)
	return errors.Join(err, os.WriteFile(l.b.path("berth.json"), config, 0o666))
}

func (l loading) command() *command {
	return &command{l.b.berth, []string{"-c", l.b.path("berth.json"), "sync"}}
}

func (l loading) with(use func(from connector.Connector, to effects.Checkpointer) error) error {
	open, err := connector.Load(l.b.path("berth.json"))
	if err != nil {
		return err
	}
	return errors.Join(use(open["local"], open["dest"].(effects.Checkpointer)), open.Close())
}

func (l loading) run(from connector.Connector, to effects.Checkpointer) error {
	_, err := ingest.Run(l.b.ctx, from, to, l.Load)
	return err
}
