package iceberg

import (
	"errors"
	"strings"
	"testing"
	"time"

	"github.com/apache/arrow-go/v18/arrow"
	"github.com/apache/arrow-go/v18/arrow/array"

	"github.com/berthdata/berth/connector"
	"github.com/berthdata/berth/formats"
)

// A savingStage is a fixtureStage that is also a [formats.UndoStage].
type savingStage struct {
	formats.Stage
	saved *[]byte
}

func (s savingStage) SaveForUndo(data []byte) { *s.saved = data }

// record commits a change, with a checkpoint unless that is empty, and returns what an undo would know of it.
func (m *fixture) record(checkpoint string, change func(*table, formats.Commit) (formats.CommitResult, error)) (past formats.PastCommit) {
	m.Helper()
	to := m.target()
	to.Stage, to.Checkpoint = savingStage{to.Stage, &past.Saved}, checkpoint
	result, err := change(m.table(), to)
	if err != nil {
		m.Fatal(err)
	}
	past.Basis = result.Basis
	return past
}

func (m *fixture) recordReplace(checkpoint string, columns *arrow.Schema, objects string, partition ...string) formats.PastCommit {
	m.Helper()
	return m.record(checkpoint, func(t *table, to formats.Commit) (formats.CommitResult, error) {
		return t.Replace(m.Context(), to, m.rows(columns, objects), partition)
	})
}

func (m *fixture) recordAppend(objects string, alterations ...formats.Alteration) formats.PastCommit {
	m.Helper()
	return m.record("", func(t *table, to formats.Commit) (formats.CommitResult, error) {
		altered := must(t.Altered(alterations))
		insert := func() (array.RecordReader, error) {
			rows := m.rows(altered.Layout().Schema, objects)
			rows.Retain()
			return rows, nil
		}
		return altered.Merge(m.Context(), to, formats.Merge{Insert: insert, Searches: func() []formats.Search { return nil }})
	})
}

func (m *fixture) revert(commits ...formats.PastCommit) formats.PastCommit {
	m.Helper()
	return m.record("", func(t *table, to formats.Commit) (formats.CommitResult, error) {
		return t.Revert(m.Context(), to, commits)
	})
}

func (m *fixture) wantNoRevert(commit formats.PastCommit, kind error, text string) {
	m.Helper()
	if _, err := m.table().CheckRevert([]formats.PastCommit{commit}); !errors.Is(err, kind) || !strings.Contains(err.Error(), text) {
		m.Errorf("got %v, want %v with %q", err, kind, text)
	}
}

func (m *fixture) recordExpiry() formats.PastCommit {
	return m.record("", func(t *table, to formats.Commit) (formats.CommitResult, error) {
		return t.Expire(m.Context(), to, time.Now().Add(time.Hour), 1)
	})
}

func TestCommitsAreRevertedNewestFirst(t *testing.T) {
	m := newFixture(t)
	m.create(m.rows(fields("id", "long"), `{"id":1}`))
	second, third := m.recordAppend(`{"id":2}`), m.recordAppend(`{"id":3}`)
	reverted := m.table().snapshot.ID
	m.wantNoRevert(second, connector.ErrConflict, "has changed since")
	m.revert(third)
	m.wantNoRevert(third, connector.ErrConflict, "already undone")
	rollback := m.revert(second)
	m.want("", "1")
	m.wantAt(reverted, "id = 3", "3")

	m.revert(rollback)
	m.want("id = 2", "2")
	m.recordAppend(`{"id":4}`)
	if s := m.table().snapshot; s.SequenceNumber != 4 {
		t.Errorf("the sequence number %d is used again", s.SequenceNumber)
	}
	m.recordExpiry()
	m.want("id > 2", "4")
	if files := m.names("t/data/*"); len(files) != 3 {
		t.Errorf("the data files are %q", files)
	}
}

func TestRevertRestoresAPartitionFieldThatWasVoided(t *testing.T) {
	m := newFixture(t)
	m.create(m.rows(fields("id", "long", "kind", "string"), `{"id":1,"kind":"a"}`), "kind")
	replace := m.recordReplace("", fields("day", "long"), `{"day":7}`, "day")
	rollback := m.revert(replace)
	m.wantSpecs("kind:1000=identity(2)", "day_1003:1003=void(1)")
	m.append(`{"id":2,"kind":"b"}`)
	if stats := m.want("kind = 'a'", `1 | "a"`); stats.Rows > 1 {
		t.Errorf("the scan did %+v", stats)
	}
	m.wantNoRevert(rollback, connector.ErrConflict, "has changed since")
	m.recordExpiry()
	m.want("id = 2", `2 | "b"`)
}

func TestRevertNarrowsAPromotedPartitionColumn(t *testing.T) {
	m := newFixture(t)
	m.create(m.rows(fields("n", "int"), `{"n":1}`), "n")
	widen := m.recordAppend(`{"n":5000000000}`, formats.Alteration{Column: "n", Type: arrow.PrimitiveTypes.Int64})
	wide := m.table().snapshot.ID
	rollback := m.revert(widen)
	m.want("n = 1", "1")
	if narrow := m.table().NarrowTypes(); narrow["n"] != "int" {
		t.Errorf("the narrow types are %v", narrow)
	}
	m.wantAt(wide, "n > 4000000000", "5000000000")

	redo := m.revert(rollback)
	m.want("n > 1", "5000000000")
	m.revert(redo)
	m.recordExpiry()
	m.want("", "1")
}

func TestRevertRestoresTheSortOrderAndTheNameMapping(t *testing.T) {
	const mapping = `[{"field-id":1,"names":["id"]}]`
	const orders = `[{"fields":[{"direction":"asc","null-order":"nulls-first","source-id":1,"transform":"identity"}],"order-id":1}]`
	m := newFixture(t)
	m.create(m.rows(fields("id", "long"), `{"id":1}`))
	m.editMetadata(func(d jsonObject) {
		d["sort-orders"], d["default-sort-order-id"] = []byte(orders), toJSON(1)
		d.setNameMapping(must(parseNameMapping(mapping)))
	})
	convert := m.recordAppend(`{"id":2.5}`, formats.Alteration{Column: "id", Type: arrow.PrimitiveTypes.Float64})
	replace := m.recordReplace("", fields("other", "string"), `{"other":"x"}`)
	m.revert(convert, replace)
	m.want("", "1")
	m.wantMapping(mapping)
	if order := m.table().meta.defaultSortFields(); len(order) != 1 || order[0].SourceID != 1 {
		t.Errorf("the table is sorted by %v", order)
	}
}

func TestRevertRestoresTheCheckpoint(t *testing.T) {
	m, columns := newFixture(t), fields("id", "long")
	wantCheckpoint := func(want string, files int) {
		t.Helper()
		table := m.table()
		if got := must(table.Checkpoint(t.Context())); got != want || len(m.names("t/metadata/*.checkpoint")) != files || table.ReplacedSinceCheckpoint() {
			t.Errorf("the checkpoint is %.20q, in %q; want %q", got, m.names("t/metadata/*.checkpoint"), want)
		}
	}
	m.create(m.rows(columns, `{"id":1}`))
	first, second := m.recordReplace("first", columns, `{"id":2}`), m.recordReplace("second", columns, `{"id":3}`)
	m.revert(m.recordReplace("", columns, `{"id":4}`))
	wantCheckpoint("second", 1)
	m.revert(second)
	wantCheckpoint("first", 1)
	rollback := m.revert(first)
	wantCheckpoint("", 0)
	m.revert(rollback)
	wantCheckpoint("first", 1)

	m.recordReplace(strings.Repeat("x", maxSavedCheckpoint+1), columns, `{"id":5}`)
	last := m.recordReplace("small", columns, `{"id":6}`)
	if _, err := m.table().Revert(t.Context(), m.target(), []formats.PastCommit{last}); !errors.Is(err, connector.ErrNotFound) {
		t.Errorf("a checkpoint that was too large to save gives %v", err)
	}
}

func TestRevertOfTheFirstSnapshotLeavesAnEmptyOne(t *testing.T) {
	m := newFixture(t)
	m.create(m.rows(fields("id", "long"), `{"id":1}`))
	m.editMetadata(func(d jsonObject) { // This is how other engines create a table.
		for _, key := range []string{"current-snapshot-id", "refs", "snapshots", "snapshot-log"} {
			delete(d, key)
		}
	})
	noSnapshotYet, first := m.recordExpiry(), m.recordAppend(`{"id":2}`)
	m.revert(first)
	if rows, _, err := m.scan(formats.TimeTravel{AsOf: time.Now().Add(time.Hour)}, ""); err != nil || len(rows) > 0 {
		t.Errorf("a read as of now gives %q, %v", rows, err)
	}
	m.revert(noSnapshotYet)
	m.want("")
}

func TestRevertRefusesWhatIsGone(t *testing.T) {
	m := newFixture(t)
	creation := formats.PastCommit{Basis: must(newTable(m.folder()).Replace(m.Context(), m.target(), m.rows(fields("id", "long"), `{"id":1}`), nil)).Basis}
	if created, err := m.table().CheckRevert([]formats.PastCommit{creation}); !created || err != nil {
		t.Errorf("the creation gives %v, %v", created, err)
	}
	m.editMetadata(func(d jsonObject) {
		d.set("refs", map[string]snapshotRef{"audit": {SnapshotID: m.table().snapshot.ID, Type: "tag"}})
	})
	m.wantNoRevert(creation, connector.ErrConflict, `the tag "audit"`)
	m.editMetadata(func(d jsonObject) { delete(d, "refs") })

	second := m.recordAppend(`{"id":2}`)
	m.wantNoRevert(m.recordExpiry(), connector.ErrUnsupported, "it expired snapshots")
	m.wantNoRevert(second, connector.ErrNotFound, "has expired")
	m.wantNoRevert(formats.PastCommit{Basis: toJSON(basis{})}, connector.ErrUnsupported, "an earlier version")
}
