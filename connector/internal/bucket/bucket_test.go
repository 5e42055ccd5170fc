package bucket_test

import (
	"errors"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/berthdata/berth/connector"
	"github.com/berthdata/berth/connector/internal/bucket"
	"github.com/berthdata/berth/connector/internal/remote"
	"github.com/berthdata/berth/connector/internal/storetest"
	"github.com/berthdata/berth/effects"
)

func (m *memory) open(opts bucket.Options) (*bucket.Conn, error) {
	opts.Name, opts.Schemes, opts.Bucket = "lake", []string{"s3"}, "b"
	return bucket.Open(opts, func() (bucket.Driver, error) { return m, nil })
}

func TestInMemory(t *testing.T) {
	m := newMemory()
	storetest.RunBucket(t, storetest.Bucket{Driver: m, Attributes: storetest.CommonAttributes(), Server: storetest.Server{
		Open: func(_, folder, plans string) (storetest.Conn, error) {
			return m.open(bucket.Options{Prefix: folder, Plans: plans})
		},
	}})
}

// Each effect meets a bucket that has the object "old".
func TestTroubledCommits(t *testing.T) {
	var m *memory
	cut := remote.Transient{Text: "cut"}
	rival := func() error { return storetest.Put(t.Context(), m, "old", "theirs") }
	create := func() effects.Effect { return storetest.Write("new", "ours") }
	replace := func() effects.Effect { return storetest.Write("old", "ours") }
	remove := func() effects.Effect { return effects.DeleteFile{Path: "old"} }
	lost := func(func() error) error { return cut }
	unanswered := func(arrive func() error) error { return errors.Join(arrive(), cut) }
	raced := func(arrive func() error) error { return errors.Join(rival(), arrive()) }
	always := func(err error) (fail func(func() error) error) {
		return func(func() error) error { m.around = fail; return err }
	}
	const applied, failed, unknown = effects.Applied, effects.Failed, effects.Unknown
	for name, c := range map[string]struct {
		effect             effects.Effect
		around             func(arrive func() error) error
		first, soon, later effects.Status
	}{
		"an unanswered create":          {create(), unanswered, applied, applied, applied},
		"an unanswered delete":          {remove(), unanswered, applied, applied, applied},
		"a lost replace":                {replace(), lost, applied, applied, applied},
		"a lost delete":                 {remove(), lost, applied, applied, applied},
		"a replace that is always lost": {replace(), always(cut), unknown, unknown, failed},
		"a lasting outage":              {create(), always(bucket.StatusError(503, "")), failed, failed, failed},
		"a lasting gateway timeout":     {remove(), always(bucket.StatusError(504, "")), unknown, unknown, failed},
		"a late arrival": {replace(), func(arrive func() error) error {
			m.around = func(repeat func() error) error { return errors.Join(arrive(), repeat()) }
			return cut
		}, applied, applied, applied},
		"throttled and raced":  {replace(), func(func() error) error { return errors.Join(rival(), bucket.StatusError(429, "")) }, failed, failed, failed},
		"a concurrent request": {create(), func(func() error) error { return bucket.StatusError(409, "ConditionalRequestConflict") }, applied, applied, applied},
		"a raced replace":      {replace(), raced, failed, failed, failed},
		"a raced delete":       {remove(), raced, failed, failed, failed},
		"throttled":            {create(), func(func() error) error { return bucket.StatusError(503, "SlowDown") }, applied, applied, applied},
		"sent twice":           {create(), func(arrive func() error) error { return errors.Join(arrive(), arrive()) }, applied, applied, applied},
		"overwritten":          {replace(), func(arrive func() error) error { return errors.Join(arrive(), rival(), cut) }, unknown, unknown, unknown},
	} {
		t.Run(name, func(t *testing.T) {
			m = newMemory()
			storetest.Must(t, storetest.Put(t.Context(), m, "old", "old"))
			now := time.Now()
			conn, err := m.open(bucket.Options{Plans: t.TempDir(), Now: func() time.Time { return now }})
			storetest.Must(t, err)
			defer conn.Close()
			plan := storetest.Preview(t, conn, c.effect)
			m.around = c.around
			_ = storetest.WantApply(t, conn, plan, c.first)
			storetest.WantReconcile(t, conn, plan, c.soon)
			now = now.Add(16 * time.Minute)
			storetest.WantReconcile(t, conn, plan, c.later)
			if c.first == unknown && c.later == failed {
				m.around = nil
				_ = storetest.WantApply(t, conn, plan, applied)
			}
		})
	}
}

func TestParquetIsFetchedInParallel(t *testing.T) {
	m := newMemory()
	storetest.Must(t, storetest.Put(t.Context(), m, "t.parquet", storetest.WideParquet(t, 200_000)))
	var waiting atomic.Int64
	together := make(chan struct{})
	meet := sync.OnceFunc(func() { close(together) })
	m.reading = func(size int) {
		if size <= 64<<10 { // The footer comes first, and alone.
			return
		} else if waiting.Add(1) > 1 {
			meet()
		}
		select {
		case <-together:
		case <-time.After(20 * time.Second):
			t.Error("one range was fetched at a time")
			meet()
		}
	}
	conn, err := m.open(bucket.Options{})
	storetest.Must(t, err)
	defer conn.Close()
	if n, err := storetest.Count(t, conn, connector.Scan{Path: "t.parquet"}); n != 200_000 || err != nil || waiting.Load() < 2 {
		t.Errorf("read %d rows in %d ranges, %v", n, waiting.Load(), err)
	}
}

func TestAnUnchangedObjectIsNoConflict(t *testing.T) {
	m := newMemory()
	conn, err := m.open(bucket.Options{Plans: t.TempDir()})
	storetest.Must(t, err)
	defer conn.Close()
	plan := storetest.Preview(t, conn, storetest.Write("new", "ours"))
	m.around = func(func() error) error { return bucket.StatusError(412, "conditionNotMet") }
	storetest.WantError(t, "a 412 for an object that has not changed", storetest.WantApply(t, conn, plan, effects.Failed), connector.ErrInvalid)
}

func TestARefusalRenewsTheCredentials(t *testing.T) {
	expired, renewed := newMemory(), newMemory()
	drivers := []*memory{expired, renewed}
	conn, err := bucket.Open(bucket.Options{Schemes: []string{"s3"}, Bucket: "b", Plans: t.TempDir()}, func() (next bucket.Driver, _ error) {
		next, drivers = drivers[0], drivers[1:]
		return next, nil
	})
	storetest.Must(t, err)
	defer conn.Close()
	plan := storetest.Preview(t, conn, storetest.Write("new", "ours"))
	expired.around = func(func() error) error { return bucket.StatusError(400, "ExpiredToken") }
	_ = storetest.WantApply(t, conn, plan, effects.Failed)
	_ = storetest.WantApply(t, conn, plan, effects.Applied)
	if renewed.get("new").Version == "" {
		t.Error("the second attempt did not connect again")
	}
}

func TestAnErrorHasNoQuery(t *testing.T) {
	err := bucket.NetworkError(errors.New(`upload request to https://h.invalid/o?upload_id=hunter2 not sent`))
	storetest.WantNoSecret(t, err.Error(), "hunter2")
}
