package connector_test

import (
	"context"
	"errors"
	"fmt"
	"testing"

	"github.com/berthdata/berth/connector"
	"github.com/berthdata/berth/effects"
	"github.com/berthdata/berth/local"
)

func TestADeleteTakesPlainKeys(t *testing.T) {
	type row struct {
		ID    int64
		Name  string
		Value int64
	}
	for _, table := range []local.Table{{Path: "t.csv"}, {Path: "parts/*.parquet"}, {Path: "ice", Format: "iceberg"}} {
		byID, byPair := table, table
		byID.Key, byPair.Key = []string{"id"}, []string{"id", "name"}
		conn, err := local.Open(local.Config{Root: t.TempDir(), Tables: map[string]local.Table{"t": byID, "pairs": byPair}})
		if err != nil {
			t.Fatal(err)
		}
		defer conn.Close()
		for _, test := range []struct {
			effect effects.Effect
			want   error
		}{
			{effects.AppendRows{Table: "t", Rows: connector.FromSlice([]row{{1, "a", 4}, {2, "b", 3}, {3, "c", 2}, {4, "d", 1}})}, nil},
			{effects.DeleteRows{Table: "t", Keys: connector.FromSlice([]int64{1, 9})}, nil},
			{effects.DeleteRows{Table: "t", Keys: connector.FromSlice([]int64{})}, nil},
			{effects.DeleteRows{Table: "t", Keys: connector.FromSlice([]string{"b"}), Match: []string{"name"}}, nil},
			{effects.DeleteRows{Table: "t", Keys: connector.FromSlice([]struct{ Value int64 }{{3}})}, connector.ErrInvalid},
			{effects.DeleteRows{Table: "pairs", Keys: connector.FromSlice([]int64{3})}, connector.ErrInvalid},
		} {
			_, err := effects.Do(t.Context(), conn, func(context.Context, connector.Run) (effects.Effect, error) { return test.effect, nil })
			if !errors.Is(err, test.want) {
				t.Errorf("%s, %+v: got %v, want %v", table.Path, test.effect, err, test.want)
			}
		}
		run, err := conn.Begin(t.Context(), connector.RunOptions{})
		if err != nil {
			t.Fatal(err)
		}
		if rows, err := connector.Collect[row](t.Context(), run, connector.Scan{Source: "t"}); fmt.Sprint(rows) != "[{3 c 2} {4 d 1}]" {
			t.Errorf("%s has %v, %v", table.Path, rows, err)
		}
	}
}
