package local_test

import (
	"context"
	"errors"
	"io"
	"sync"
	"testing"
	"time"

	"github.com/berthdata/berth/effects"
	"github.com/berthdata/berth/internal/vfs"
	"github.com/berthdata/berth/local"
)

// A watchedLock calls held once it has its first lock, when nothing is recorded yet.
type watchedLock struct {
	vfs.FS
	held func()
}

func (w watchedLock) Lock(ctx context.Context, name string, spans ...vfs.Span) (io.Closer, error) {
	lock, err := w.FS.Lock(ctx, name, spans...)
	w.held()
	return lock, err
}

func TestTheLockOfATableAloneKeepsOtherWritersOut(t *testing.T) {
	for _, table := range columnarTables {
		config := local.Config{Tables: map[string]local.Table{"t": table, "other": {Path: "other.csv"}}}
		f := newFixture(t, config, nil)
		store := func(table string) *effects.Plan {
			return must(f.Preview(t.Context(), effects.StoreRows{Table: table, Rows: numberedRows(1)}))
		}
		first, second, elsewhere := store("t"), store("t"), store("other")
		holder := openOn(config, watchedLock{must(vfs.Open(f.Root())), sync.OnceFunc(func() {
			must(f.Apply(t.Context(), elsewhere))
			impatient, cancel := context.WithTimeout(t.Context(), 100*time.Millisecond)
			defer cancel()
			if outcomes, err := f.Apply(impatient, second); !errors.Is(err, context.DeadlineExceeded) {
				t.Errorf("%s: while another writer holds it: %q, %v", table.Path, outcomes, err)
			}
		})})
		_, err := holder.Apply(t.Context(), first)
		f.must(errors.Join(err, holder.Close()))
	}
}
