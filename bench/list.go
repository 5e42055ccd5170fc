package main

import (
	"fmt"
	"os"
	"path/filepath"

	"github.com/berthdata/berth/connector"
	"github.com/berthdata/berth/local"
)

func listJobs(b *bench) []job {
	const files = 100_000
	return []job{{"List 100,000 files", 1.5, func() (contest, error) {
		err := b.folder("many", files, 1000, func(path string, _ int) error { return os.WriteFile(path+".txt", []byte("x"), 0o666) })
		find := &command{"find", []string{b.path("many"), "-type", "f", "-printf", `%p %s %T@\n`}}
		return contest{
			others: []way{{name: "find", run: find.run}},
			ways: []way{
				{name: "structs", run: func() error { return b.list("many/**", files) }},
				b.command("ls", "many/**", "--format", "csv").way(nil, nil),
			},
		}, err
	}}}
}

// folder makes a folder of so many files, perFolder to a subfolder, unless it is there.
func (b *bench) folder(name string, files, perFolder int, create func(stem string, i int) error) error {
	if _, err := os.Stat(b.path(name)); err == nil {
		return nil
	}
	partial := b.path("out/partial-" + name)
	for i := range files {
		stem := filepath.Join(partial, fmt.Sprintf("%03d/%06d", i/perFolder, i))
		if err := os.MkdirAll(filepath.Dir(stem), 0o777); err != nil {
			return err
		}
		if err := create(stem, i); err != nil {
			return err
		}
	}
	return os.Rename(partial, b.path(name))
}

func (b *bench) list(glob string, want int) error {
	conn, err := local.Open(local.Config{Root: b.dir})
	if err != nil {
		return err
	}
	defer conn.Close()
	run, err := conn.Begin(b.ctx, connector.RunOptions{})
	if err != nil {
		return err
	}
	for _, err := range connector.ListFiles(b.ctx, run, glob) {
		if want--; err != nil {
			return err
		}
	}
	if want != 0 {
		return fmt.Errorf("the listing is off by %d files", want)
	}
	return nil
}
