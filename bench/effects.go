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
		{name: "Update a few keys, parquet", target: 3, prepare: func() (comparison, error) { return s.updateComparison(s.inputs.large(mixed), "parquet") }},
		{name: "Update a few keys, csv", target: 3, prepare: func() (comparison, error) { return s.updateComparison(s.inputs.large(mixed), "csv") }},
		{name: "Move 10,000 files", target: 4, prepare: func() (comparison, error) { return s.moveComparison(10_000) }},
	}
}

// A fewKeysEdit is a change to three rows that lie far apart, in a copy of a file.
type fewKeysEdit struct {
	source  local.Table
	columns connector.Columns
	ids     []int64
	out     output // its digest starts as that of the other rows
}

func (s *suite) newFewKeysEdit(d dataset, extension string) (*fewKeysEdit, error) {
	path, err := s.inputs.file(d, extension)
	if err != nil {
		return nil, err
	}
	options := formats.Options{Columns: d.columns()}
	e := &fewKeysEdit{
		source:  local.Table{Path: path, Options: options},
		columns: d.columns(),
		ids:     []int64{int64(d.size) / 5, int64(d.size) / 2, int64(d.size) * 4 / 5},
	}
	others, err := s.berth.digestOf(e.source, connector.Scan{Source: "t", Where: connector.Not(connector.In("id", e.ids...))})
	if err == nil && others.rows != int64(d.size-len(e.ids)) {
		err = fmt.Errorf("%d rows have other keys, not %d", others.rows, d.size-len(e.ids))
	}
	e.out = output{s.berth, local.Table{Path: "out/ours." + extension, Key: []string{"id"}, Options: options}, others}
	return e, err
}

func (e *fewKeysEdit) reset() error {
	return errors.Join(e.out.reset(), copyFile(e.out.path(e.source.Path), e.out.path(e.out.Path)))
}

// comparison compares a job of the peers with an effect, and with a command that does the same.
func (e *fewKeysEdit) comparison(peerJob string, effect func() effects.Effect, command *command) comparison {
	return comparison{
		peerJob:   request{Job: peerJob, Path: e.out.path(e.source.Path), Columns: e.columns, Numbers: e.ids},
		checkPeer: e.out.check,
		variants: []variant{
			{name: "structs", reset: e.reset, verify: e.out.verify, run: func() error { return e.out.apply(e.out.Table, effect()) }},
			command.variant(e.reset, e.out.verify),
		},
	}
}

func (s *suite) deleteComparison(d dataset, extension string) (comparison, error) {
	e, err := s.newFewKeysEdit(d, extension)
	if err != nil {
		return comparison{}, err
	}
	keysCSV := []byte("id\n")
	for _, id := range e.ids {
		keysCSV = fmt.Appendln(keysCSV, id)
	}
	effect := func() effects.Effect { return effects.DeleteRows{Table: "t", Keys: connector.FromSlice(e.ids)} }
	command := s.berth.command("delete", e.out.Path, "--key", "id", "--keys", "out/keys.csv", "--yes")
	return e.comparison("effects.delete_from_"+extension, effect, command), os.WriteFile(s.berth.path("out/keys.csv"), keysCSV, 0o666)
}

// updateComparison sets the status of the rows to "void".
func (s *suite) updateComparison(d dataset, extension string) (comparison, error) {
	e, err := s.newFewKeysEdit(d, extension)
	if err != nil {
		return comparison{}, err
	}
	where := connector.In("id", e.ids...)
	var updated []order
	err = s.berth.read(e.source, connector.Scan{Source: "t", Where: where}, func(rows *connector.Reader) error {
		for o, err := range connector.Rows[order](rows) {
			if err != nil {
				return err
			}
			o.Status = "void"
			updated = append(updated, o)
		}
		return nil
	})
	added, digestErr := digestOf(connector.FromSlice(updated), e.columns)
	e.out.want = digest{rows: e.out.want.rows + added.rows, sum: e.out.want.sum + added.sum}

	effect := func() effects.Effect {
		return effects.UpdateRows{Table: "t", Set: []effects.Assignment{effects.Assign("status", "void")}, Where: where}
	}
	sql := fmt.Sprintf("UPDATE t SET status = 'void' WHERE %s", where)
	command, commandErr := s.berth.configuredCommand(map[string]local.Table{"t": e.out.Table}, "query", sql, "--yes")
	return e.comparison("effects.update_"+extension, effect, command), errors.Join(err, digestErr, commandErr)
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
			{name: "transaction", reset: reset, verify: verify, run: func() error { return s.berth.apply(unusedTable, effects.Transaction{Items: items}) }},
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
