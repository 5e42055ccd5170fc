package local

import (
	"errors"
	"fmt"
	"io"
	"math"
	"strings"
	"testing"

	"github.com/berthdata/berth/connector"
	"github.com/berthdata/berth/effects"
	"github.com/berthdata/berth/internal/testing/arrowtest"
	"github.com/berthdata/berth/internal/vfs"
	"github.com/berthdata/berth/internal/vfs/crashtest"
	"github.com/berthdata/berth/internal/vfs/vfstest"
	"github.com/berthdata/berth/journal"
)

// Whenever the power goes, a scan gives all the old rows or all the new, with their types.
func TestFolderEffectsSurvivePowerCuts(t *testing.T) {
	type row struct {
		ID   int64
		Code string
		P    int64
	}
	const before = `1 | "a" | 1 2 | "b" | 1 3 | "c" | 2`
	for name, c := range map[string]struct {
		effect func() effects.Effect
		after  string
	}{
		"store": {func() effects.Effect {
			return effects.StoreRows{Table: "t", Rows: connector.FromSlice([]row{{7, "12", 1}, {8, "13", 3}})}
		}, `7 | "12" | 1 8 | "13" | 3`},
		"upsert": {func() effects.Effect {
			return effects.UpsertRows{Table: "t", Rows: connector.FromSlice([]row{{1, "x", 1}, {3, "y", 2}, {4, "z", 3}})}
		}, `1 | "x" | 1 2 | "b" | 1 3 | "y" | 2 4 | "z" | 3`},
		"update that moves rows": {func() effects.Effect {
			return effects.UpdateRows{Table: "t", Where: connector.Gt("id", 1), Set: []effects.Assignment{effects.Assign("p", 3), effects.Assign("code", "12")}}
		}, `1 | "a" | 1 2 | "12" | 3 3 | "12" | 3`},
		"delete": {func() effects.Effect { return effects.DeleteRows{Table: "t", Where: connector.Gt("id", 1)} }, `1 | "a" | 1`},
	} {
		t.Run(name, func(t *testing.T) {
			open := func(fsys vfs.FS) *Conn {
				conn, err := OpenSimulated(Config{Tables: map[string]Table{"t": {Path: "d", Key: []string{"id"}}}}, fsys)
				if err != nil {
					t.Fatal(err)
				}
				return conn
			}
			cases, err := crashtest.Scenario{
				Files:   vfstest.Tree{"d/p=1/a.csv": "id,code\n1,a\n2,b\n", "d/p=2/b.jsonl": `{"id":3,"code":"c"}`, "d/_SUCCESS": ""},
				Open:    func(fsys vfs.FS) effects.Applier { return open(fsys) },
				Effects: func(vfs.FS) []effects.Effect { return []effects.Effect{c.effect()} },
				View:    func(fsys vfs.FS) (vfstest.Tree, error) { return overlaid(t, fsys) },
				Check: func(fsys vfs.FS, published []bool) error {
					run, err := open(fsys).Begin(t.Context(), connector.RunOptions{})
					if err != nil {
						return err
					}
					defer run.Close()
					reader, err := run.Read(t.Context(), connector.Scan{Source: "t"})
					if err != nil {
						return err
					}
					rows, err := arrowtest.Rows(reader)
					if got := strings.Join(rows, " "); err == nil && got != map[bool]string{false: before, true: c.after}[published[0]] {
						err = fmt.Errorf("published is %v, and the table has %s", published[0], got)
					}
					return err
				},
			}.PowerCuts(t.Context(), 2, 400)
			if t.Log(cases, "cases"); err != nil || cases == 0 {
				t.Errorf("after %d cases: %v", cases, err)
			}
		})
	}
}

func overlaid(t *testing.T, fsys vfs.FS) (files vfstest.Tree, err error) {
	err = journal.New(fsys, journal.Options{}).View(t.Context(), func(overlay journal.Overlay) (err error) {
		if files, err = vfstest.ReadTree(fsys, "."); err != nil {
			return err
		}
		for path, slot := range overlay {
			if delete(files, path); slot == "" {
				continue
			}
			file, err := fsys.Open(slot)
			if err != nil {
				return err
			}
			content, err := io.ReadAll(io.NewSectionReader(file, 0, math.MaxInt64))
			if err := errors.Join(err, file.Close()); err != nil {
				return err
			}
			files[path] = string(content)
		}
		return nil
	})
	return files, err
}
