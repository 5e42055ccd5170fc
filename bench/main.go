// Command bench times Berth against DuckDB, Polars, pyarrow and pyiceberg, checks that their
// results agree, and prints the ratios as a Markdown table.
//
//	go run ./bench -python PYTHON [-run REGEXP]
//
// PYTHON must have pyarrow, polars, duckdb and pyiceberg.
//
// # How it works
//
// A job is one task on one input, such as reading a wide CSV file. Its target is how many times
// faster than the fastest peer Berth should be. Inputs are generated from a fixed seed, and are
// kept in -dir for the next run.
//
// Preparing a job gives a comparison. That names a function in peers/*.py, which one Python
// process runs to time the other tools. It also lists Berth's variants: the interfaces through
// which Berth does the same task, such as Arrow batches, Go structs and the command.
//
// Each side runs several times, and its best time counts. A peer counts only if the digest of
// its result matches Berth's. Each variant becomes one row of the report.
package main

import (
	"cmp"
	"context"
	"flag"
	"fmt"
	"log"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"runtime"
	"runtime/pprof"
)

// options are the values of the flags.
type options struct {
	python, only, profile, dir, berth, postgres string

	rounds int
	scale  float64
}

func main() {
	log.SetFlags(0)
	var opts options
	flag.StringVar(&opts.python, "python", cmp.Or(os.Getenv("BERTH_PYTHON"), "python3"), "the Python interpreter that has pyarrow, polars, duckdb and pyiceberg")
	flag.StringVar(&opts.only, "run", "", "run only the jobs whose names match this `regexp`")
	flag.StringVar(&opts.profile, "profile", "", "write a CPU profile to this `file`")
	flag.StringVar(&opts.dir, "dir", filepath.Join(os.TempDir(), "berth-bench"), "the folder in which the data is generated and kept; it needs about 10 GB")
	flag.StringVar(&opts.berth, "berth", "", "the berth command to time; by default it is built from the source")
	flag.StringVar(&opts.postgres, "postgres", os.Getenv("BERTH_POSTGRES"), "the `URL` of a PostgreSQL server, without a database; the benchmark creates and drops the database berth_bench there, and needs psql")
	flag.IntVar(&opts.rounds, "rounds", 5, "how many times each side runs; its best time counts")
	flag.Float64Var(&opts.scale, "scale", 1, "a factor for the number of rows in the large files")
	flag.Parse()
	if err := run(context.Background(), opts); err != nil {
		log.Fatal(err)
	}
}

func run(ctx context.Context, opts options) error {
	selected, err := regexp.Compile(opts.only)
	if err != nil {
		return err
	}
	b := &berth{ctx: ctx, dir: opts.dir, executable: opts.berth}
	if err := os.MkdirAll(b.path("out"), 0o777); err != nil {
		return err
	}
	if b.executable == "" {
		b.executable = b.path("berth")
		if err := buildCommand(b.executable); err != nil {
			return err
		}
	}
	peers, err := startPeers(opts.python)
	if err != nil {
		return err
	}
	defer peers.close()
	if opts.profile != "" {
		f, err := os.Create(opts.profile)
		if err != nil {
			return err
		}
		defer f.Close()
		if err := pprof.StartCPUProfile(f); err != nil {
			return err
		}
		defer pprof.StopCPUProfile()
	}

	timer := &timer{peers: peers, rounds: opts.rounds, peerOutput: b.path("out/peer")}
	if timer.startup, err = timer.bestTime(variant{run: b.command("--help").run}); err != nil {
		return err
	}
	fmt.Printf("%s on %d cores, beside %s.\nStart-up of the command, left out of its ratios: %s.\n\n%s",
		runtime.Version(), runtime.GOMAXPROCS(0), peers.versions, formatMillis(timer.startup), reportHeader)
	suite := &suite{berth: b, inputs: &inputs{berth: b, peers: peers, scale: opts.scale}, postgres: opts.postgres}
	for _, job := range suite.jobs() {
		if !selected.MatchString(job.name) {
			continue
		}
		if err := timer.measure(job); err != nil {
			return fmt.Errorf("%s: %w", job.name, err)
		}
	}
	return nil
}

func buildCommand(executable string) error {
	build := exec.Command("go", "build", "-o", executable, "github.com/berthdata/berth/cmd/berth")
	build.Stderr = os.Stderr
	return build.Run()
}
