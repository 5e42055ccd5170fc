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

// effectJobs returns the jobs that change files. A target is how many times faster than the
// fastest peer Berth should be. The variant "structs" calls the library with plain Go values.
func (s *suite) effectJobs() []job {
	return []job{
		{name: "Delete a few keys, parquet", target: 2, prepare: func() (comparison, error) { return s.deleteComparison(s.inputs.large(mixed), "parquet") }},
		{name: "Delete a few keys, csv", target: 3, prepare: func() (comparison, error) { return s.deleteComparison(s.inputs.large(mixed), "csv") }},
		{name: "Move 10,000 files", target: 4, prepare: func() (comparison, error) { return s.moveComparison(10_000) }},
	}
}

// deleteComparison deletes three keys that lie far apart from a copy of a file.
func (s *suite) deleteComparison(d dataset, extension string) (comparison, error) {
	source, err := s.inputs.file(d, extension)
	if err != nil {
		return comparison{}, err
	}
	type key struct{ ID int64 }
	ids := []int64{int64(d.size) / 5, int64(d.size) / 2, int64(d.size) * 4 / 5}
	keys, keysCSV := []key{}, "id\n"
	for _, id := range ids {
		keys = append(keys, key{id})
		keysCSV += fmt.Sprintln(id)
	}
	options := formats.Options{Columns: d.columns()}
	want, err := s.berth.digestOf(local.Table{Path: source, Options: options}, connector.Scan{Source: "t", Where: connector.Not(connector.In("id", ids...))})
	if err == nil && want.rows != int64(d.size-len(ids)) {
		err = fmt.Errorf("%d rows would remain after the delete, not %d", want.rows, d.size-len(ids))
	}
	out := output{s.berth, local.Table{Path: "out/ours." + extension, Key: []string{"id"}, Options: options}, want}
	reset := func() error { return errors.Join(out.reset(), copyFile(s.berth.path(source), s.berth.path(out.Path))) }
	err = errors.Join(err, os.WriteFile(s.berth.path("out/keys.csv"), []byte(keysCSV), 0o666))
	return comparison{
		peerJob: request{Job: "effects.delete_from_" + extension, Path: s.berth.path(source), Columns: d.columns(), Numbers: ids}, checkPeer: out.check,
		variants: []variant{
			{name: "structs", reset: reset, verify: out.verify, run: func() error {
				return s.berth.apply(out.Table, effects.DeleteRows{Table: "t", Keys: connector.FromSlice(keys)})
			}},
			s.berth.command("delete", out.Path, "--key", "id", "--keys", "out/keys.csv", "--yes").variant(reset, out.verify),
		},
	}, err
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

// moveComparison moves files of 1 kB from one folder to another.
func (s *suite) moveComparison(files int) (comparison, error) {
	const folder = "out/moves"
	from, to := s.berth.path(folder+"/from"), s.berth.path(folder+"/to")
	content := strings.Repeat("x", 1000)
	names, items := make([]string, files), make([]effects.Effect, files)
	err := errors.Join(os.RemoveAll(s.berth.path(folder)), os.MkdirAll(to, 0o777))
	for i := range names {
		names[i] = fmt.Sprintf("%05d.txt", i)
		items[i] = effects.Move{Path: folder + "/from/" + names[i], Destination: folder + "/to/" + names[i]}
		err = errors.Join(err, os.WriteFile(filepath.Join(to, names[i]), []byte(content), 0o666))
	}
	// The files start in the destination, so that every run begins by moving them all back.
	reset := func() error {
		return errors.Join(os.RemoveAll(from), os.Rename(to, from), os.Mkdir(to, 0o777), syncFolder(s.berth.path(folder)))
	}
	verify := func() error {
		return errors.Join(s.berth.checkListing(folder+"/to/*", files), s.berth.checkListing(folder+"/from/*", 0))
	}
	unusedTable := local.Table{Path: "t.csv"} // apply always declares a table, but a move needs none.
	renameAndSync := func() error {
		for _, name := range names {
			if err := errors.Join(os.Rename(filepath.Join(from, name), filepath.Join(to, name)), syncFolder(to)); err != nil {
				return err
			}
		}
		return nil
	}
	return comparison{
		baselines: []variant{{name: "rename and sync", reset: reset, run: renameAndSync, verify: verify}},
		variants: []variant{
			{name: "structs", reset: reset, verify: verify, run: func() error { return s.berth.apply(unusedTable, items...) }},
			s.berth.command("mv", folder+"/from/*", folder+"/to", "--yes").variant(reset, verify),
		},
		cleanUp: func() { os.RemoveAll(s.berth.path(folder)) },
	}, err
}

func syncFolder(path string) error {
	f, err := os.Open(path)
	if err != nil {
		return err
	}
	return errors.Join(f.Sync(), f.Close())
}
