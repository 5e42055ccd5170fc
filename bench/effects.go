package main

import (
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"strings"

	"github.com/berthdata/berth/connector"
	"github.com/berthdata/berth/effects"
	"github.com/berthdata/berth/formats"
	"github.com/berthdata/berth/local"
)

func effectJobs(b *bench) []job {
	return []job{
		{"Delete a few keys, parquet", 2, func() (contest, error) { return b.deleteContest(b.large(mixed), "parquet") }},
		{"Delete a few keys, csv", 3, func() (contest, error) { return b.deleteContest(b.large(mixed), "csv") }},
		{"Move 10,000 files", 4, func() (contest, error) { return b.moveContest(10_000) }},
	}
}

// deleteContest takes three keys, far apart, out of a copy of a file.
func (b *bench) deleteContest(d dataset, extension string) (contest, error) {
	source, err := b.file(d, extension)
	if err != nil {
		return contest{}, err
	}
	type key struct{ ID int64 }
	ids := []int64{int64(d.size) / 5, int64(d.size) / 2, int64(d.size) * 4 / 5}
	keys, text := []key{}, "id\n"
	for _, id := range ids {
		keys, text = append(keys, key{id}), fmt.Sprintln(text+fmt.Sprint(id))
	}
	options := formats.Options{Columns: d.columns()}
	want, err := b.digestOf(local.Table{Path: source, Options: options}, connector.Scan{Source: "t", Where: connector.Not(connector.In("id", ids...))})
	if err == nil && want.rows != int64(d.size-len(ids)) {
		err = fmt.Errorf("%d rows would stay", want.rows)
	}
	out := output{b, local.Table{Path: "out/ours." + extension, Key: []string{"id"}, Options: options}, want}
	reset := func() error { return errors.Join(out.reset(), copyFile(b.path(source), b.path(out.Path))) }
	return contest{
		peers: request{Job: "effects.delete_from_" + extension, Path: b.path(source), Columns: d.columns(), Numbers: ids}, check: out.check,
		ways: []way{
			{name: "structs", reset: reset, verify: out.verify, run: func() error {
				return b.apply(out.Table, effects.DeleteRows{Table: "t", Keys: connector.FromSlice(keys)})
			}},
			b.command("delete", out.Path, "--key", "id", "--keys", "out/keys.csv", "--yes").way(reset, out.verify),
		},
	}, errors.Join(err, os.WriteFile(b.path("out/keys.csv"), []byte(text), 0o666))
}

func copyFile(from, to string) error {
	source, err := os.Open(from)
	if err != nil {
		return err
	}
	defer source.Close()
	f, err := os.Create(to)
	if err != nil {
		return err
	}
	_, err = io.Copy(f, source)
	return errors.Join(err, f.Sync(), f.Close())
}

// moveContest moves files of 1 kB from one folder to another.
func (b *bench) moveContest(files int) (contest, error) {
	const folder = "out/moves"
	from, to := b.path(folder+"/from"), b.path(folder+"/to")
	content := strings.Repeat("x", 1000)
	names, items := make([]string, files), make([]effects.Effect, files)
	err := errors.Join(os.RemoveAll(b.path(folder)), os.MkdirAll(to, 0o777))
	for i := range names {
		names[i] = fmt.Sprintf("%05d.txt", i)
		items[i] = effects.Move{Path: folder + "/from/" + names[i], Destination: folder + "/to/" + names[i]}
		err = errors.Join(err, os.WriteFile(filepath.Join(to, names[i]), []byte(content), 0o666))
	}
	reset := func() error {
		return errors.Join(os.RemoveAll(from), os.Rename(to, from), os.Mkdir(to, 0o777), syncFolder(b.path(folder)))
	}
	verify := func() error { return errors.Join(b.list(folder+"/to/*", files), b.list(folder+"/from/*", 0)) }
	loop := func() error {
		for _, name := range names {
			if err := errors.Join(os.Rename(filepath.Join(from, name), filepath.Join(to, name)), syncFolder(to)); err != nil {
				return err
			}
		}
		return nil
	}
	return contest{
		others: []way{{name: "rename and sync", reset: reset, run: loop, verify: verify}},
		ways: []way{
			{name: "structs", reset: reset, verify: verify, run: func() error { return b.apply(local.Table{Path: "t.csv"}, items...) }},
			b.command("mv", folder+"/from/*", folder+"/to", "--yes").way(reset, verify),
		},
		done: func() { os.RemoveAll(b.path(folder)) },
	}, err
}

func syncFolder(path string) error {
	f, err := os.Open(path)
	if err != nil {
		return err
	}
	return errors.Join(f.Sync(), f.Close())
}
