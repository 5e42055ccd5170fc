package rowdiff_test

import (
	"context"
	"errors"
	"maps"
	"math/rand/v2"
	"slices"
	"testing"

	"github.com/apache/arrow-go/v18/arrow/array"
	"github.com/google/go-cmp/cmp"

	"github.com/berthdata/berth/connector"
	"github.com/berthdata/berth/effects"
	"github.com/berthdata/berth/internal/arrowutil/rowdiff"
	"github.com/berthdata/berth/internal/plans"
)

func versionOf[T any](rows ...T) *rowdiff.Version {
	sample := connector.FromSlice(rows)
	defer sample.Release()
	read := func(context.Context) (array.RecordReader, error) { return connector.FromSlice(rows), nil }
	return &rowdiff.Version{Schema: sample.Schema(), Read: read}
}

func compareAsJSON(t *testing.T, in rowdiff.Input) (lines []string) {
	t.Helper()
	result := rowdiff.Compare(t.Context(), in)
	defer result.Release()
	for result.Next() {
		for row := range int(result.RecordBatch().NumRows()) {
			lines = append(lines, plans.FormatRow(result.RecordBatch(), row))
		}
	}
	if err := result.Err(); err != nil {
		t.Fatal(err)
	}
	return lines
}

type person struct {
	ID   int64
	Name string
}

func TestCompare(t *testing.T) {
	type renamed struct {
		ID    int64
		Label string
	}
	type twoColumns struct{ A, B string }
	type textID struct{ ID, Name string }
	type optional struct{ Name *string }
	type ownChange struct {
		Change string `berth:"_change"`
	}
	people := versionOf(person{1, "Ann"}, person{2, "Bo"}, person{3, "Cy"})
	edited := versionOf(person{2, "Bea"}, person{3, "Cy"}, person{4, "Di"})
	id := []string{"id"}

	for name, c := range map[string]struct {
		in   rowdiff.Input
		want []string
	}{
		"by key": {rowdiff.Input{Before: people, After: edited, Key: id}, []string{
			`{"_change":"delete","id":1,"name":"Ann"}`,
			`{"_change":"update_before","id":2,"name":"Bo"}`,
			`{"_change":"update_after","id":2,"name":"Bea"}`,
			`{"_change":"insert","id":4,"name":"Di"}`,
		}},
		"without a key": {rowdiff.Input{Before: versionOf(person{1, "Ann"}, person{1, "Ann"}), After: versionOf(person{1, "Ann"}, person{1, "An"})}, []string{
			`{"_change":"insert","id":1,"name":"An"}`,
			`{"_change":"delete","id":1,"name":"Ann"}`,
		}},
		"a new table":     {rowdiff.Input{After: versionOf(person{1, "Ann"}), Key: id}, []string{`{"_change":"insert","id":1,"name":"Ann"}`}},
		"a dropped table": {rowdiff.Input{Before: versionOf(person{1, "Ann"}), Key: id}, []string{`{"_change":"delete","id":1,"name":"Ann"}`}},
		"another order":   {rowdiff.Input{Before: people, After: versionOf(person{3, "Cy"}, person{1, "Ann"}, person{2, "Bo"})}, nil},
		"a renamed column": {
			rowdiff.Input{Before: versionOf(person{1, "Ann"}), After: versionOf(renamed{1, "Ann"}), Key: id, Renamed: map[string]string{"name": "label"}}, nil,
		},
		"a column that takes the name of a dropped one": {
			rowdiff.Input{Before: versionOf(twoColumns{"a", "b"}), After: versionOf(struct{ B string }{"a"}), Key: []string{"b"}, Renamed: map[string]string{"a": "b"}},
			[]string{`{"_change":"update_before","b":"a","b (dropped)":"b"}`, `{"_change":"update_after","b":"a","b (dropped)":null}`},
		},
		"types with only text in common": {rowdiff.Input{Before: versionOf(person{7, "Ann"}, person{8, "Bo"}), After: versionOf(textID{"007", "Ann"}, textID{"8", "Bo"})}, []string{
			`{"_change":"insert","id":"007","name":"Ann"}`,
			`{"_change":"delete","id":"7","name":"Ann"}`,
		}},
		"NULL and empty text": {rowdiff.Input{Before: versionOf(optional{}), After: versionOf(optional{new("")})}, []string{
			`{"_change":"insert","name":""}`,
			`{"_change":"delete","name":null}`,
		}},
		"a column that is named like the change": {rowdiff.Input{After: versionOf(ownChange{"x"})}, []string{`{"_change":"insert","_change_":"x"}`}},
	} {
		t.Run(name, func(t *testing.T) {
			if diff := cmp.Diff(c.want, compareAsJSON(t, c.in)); diff != "" {
				t.Error(diff)
			}
		})
	}
}

// Applying the changes to the old rows must give the new rows, and no change may be superfluous.
func TestChangesLeadToTheNewVersion(t *testing.T) {
	for seed := range uint64(8) {
		random := rand.New(rand.NewPCG(seed, 0))
		var before, after []person
		wantChanges := map[effects.Change]int{}
		for id := range int64(random.IntN(40_000)) {
			old := person{id, "old\nname"}
			switch random.IntN(8) {
			case 0:
				before = append(before, old)
				wantChanges[effects.Delete]++
			case 1:
				after = append(after, old)
				wantChanges[effects.Insert]++
			case 2:
				before, after = append(before, old), append(after, person{id, "new"})
				wantChanges[effects.UpdateBefore]++
				wantChanges[effects.UpdateAfter]++
			default:
				before, after = append(before, old), append(after, old)
			}
		}
		if seed%2 == 1 {
			random.Shuffle(len(after), func(i, j int) { after[i], after[j] = after[j], after[i] })
		}

		table := map[person]bool{}
		for _, p := range before {
			table[p] = true
		}
		type changed struct {
			Change effects.Change `berth:"_change"`
			ID     int64
			Name   string
		}
		var previous changed
		changes := map[effects.Change]int{}
		result := rowdiff.Compare(t.Context(), rowdiff.Input{Before: versionOf(before...), After: versionOf(after...), Key: []string{"id"}})
		for row, err := range connector.Rows[changed](result) {
			if err != nil {
				t.Fatal(err)
			}
			if (row.Change == effects.UpdateAfter) != (previous.Change == effects.UpdateBefore && previous.ID == row.ID) {
				t.Fatalf("seed %d: %v follows %v", seed, row, previous)
			}
			if row.Change == effects.Delete || row.Change == effects.UpdateBefore {
				delete(table, person{row.ID, row.Name})
			} else {
				table[person{row.ID, row.Name}] = true
			}
			changes[row.Change]++
			previous = row
		}
		if len(table) != len(after) || slices.ContainsFunc(after, func(p person) bool { return !table[p] }) {
			t.Errorf("seed %d: the changes do not lead to the new rows", seed)
		}
		if !maps.Equal(changes, wantChanges) {
			t.Errorf("seed %d: got %v, want %v", seed, changes, wantChanges)
		}
	}
}

func TestAFailedReadEndsTheResult(t *testing.T) {
	broken := versionOf(person{1, "Ann"})
	failure := errors.New("the disk failed")
	broken.Read = func(context.Context) (array.RecordReader, error) { return nil, failure }
	result := rowdiff.Compare(t.Context(), rowdiff.Input{Before: versionOf(person{1, "Ann"}), After: broken})
	defer result.Release()
	if result.Next() || !errors.Is(result.Err(), failure) {
		t.Errorf("got the error %v", result.Err())
	}
}
