// Command bench times Berth beside DuckDB, Polars and pyarrow, on seeded data,
// checks that their results agree, and prints every ratio.
//
//	go run ./bench -python PYTHON [-run REGEXP]
//
// PYTHON must have pyarrow, polars, duckdb and pyiceberg.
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

// A bench is what all jobs share.
type bench struct {
	ctx    context.Context
	dir    string // the root of all data
	berth  string // the built command
	peers  *peers
	rounds int
	scale  float64

	postgres string // the URL of a server, or empty
}

// suites list the jobs, in the order of the report.
var suites = []func(*bench) []job{scanJobs, folderJobs, lookUpJobs, writeJobs, listJobs, effectJobs, icebergJobs, sqlJobs, loadJobs}

func main() {
	log.SetFlags(0)
	b := &bench{ctx: context.Background()}
	python := flag.String("python", cmp.Or(os.Getenv("BERTH_PYTHON"), "python3"), "the interpreter that has the peers")
	only := flag.String("run", "", "run only the jobs whose names match this `regexp`")
	profile := flag.String("profile", "", "write a CPU profile to this `file`")
	flag.StringVar(&b.dir, "dir", filepath.Join(os.TempDir(), "berth-bench"), "where the data is made and kept; it needs about 10 GB")
	flag.StringVar(&b.berth, "berth", "", "the berth command; built if it is not given")
	flag.StringVar(&b.postgres, "postgres", os.Getenv("BERTH_POSTGRES"), "the `URL`, with no database, of a server on which berth_bench is made and dropped; it needs psql")
	flag.IntVar(&b.rounds, "rounds", 5, "how many times each side runs; its best time counts")
	flag.Float64Var(&b.scale, "scale", 1, "multiplies the rows of the large files")
	flag.Parse()
	if err := b.run(*python, *only, *profile); err != nil {
		log.Fatal(err)
	}
}

func (b *bench) run(python, only, profile string) (err error) {
	wanted, err := regexp.Compile(only)
	if err != nil {
		return err
	}
	if err := b.prepare(); err != nil {
		return err
	}
	if b.peers, err = startPeers(python); err != nil {
		return err
	}
	defer b.peers.close()
	if profile != "" {
		f, err := os.Create(profile)
		if err != nil {
			return err
		}
		defer f.Close()
		if err := pprof.StartCPUProfile(f); err != nil {
			return err
		}
		defer pprof.StopCPUProfile()
	}
	startUp, err := b.best(way{run: b.command("--help").run})
	if err != nil {
		return err
	}
	fmt.Printf("%s on %d cores, beside %s.\nStart-up of the command, left out of its ratios: %s.\n\n%s",
		runtime.Version(), runtime.GOMAXPROCS(0), b.peers.versions, millis(startUp), reportHeader)
	for _, suite := range suites {
		for _, j := range suite(b) {
			if wanted.MatchString(j.name) {
				if err := b.measure(j, startUp); err != nil {
					return fmt.Errorf("%s: %w", j.name, err)
				}
			}
		}
	}
	return nil
}

func (b *bench) prepare() error {
	if err := os.MkdirAll(filepath.Join(b.dir, "out"), 0o777); err != nil || b.berth != "" {
		return err
	}
	b.berth = filepath.Join(b.dir, "berth")
	build := exec.Command("go", "build", "-o", b.berth, "github.com/berthdata/berth/cmd/berth")
	build.Stderr = os.Stderr
	return build.Run()
}

func (b *bench) path(name string) string { return filepath.Join(b.dir, name) }
