package storetest

import (
	"fmt"
	"math/rand/v2"
	"strings"
	"sync/atomic"
	"testing"

	"github.com/berthdata/berth/connector"
	"github.com/berthdata/berth/formats"
	"github.com/berthdata/berth/formats/parquet"
	"github.com/berthdata/berth/internal/testing/testenv"
)

// Noise returns bytes that do not compress, and that no other seed gives.
func Noise(seed byte, size int) string {
	data := make([]byte, size)
	_, _ = rand.NewChaCha8([32]byte{seed}).Read(data)
	return string(data)
}

func testReplaced(p *place) {
	const size = 3 << 20
	old := Noise(1, size)
	p.put("f", old)
	conn := p.open(p.Addr)
	entry, err := conn.Stat(p.Context(), "f")
	Must(p, err)
	object, err := conn.Open(p.Context(), "f", entry.Version)
	Must(p, err)
	defer object.Close()
	got := make([]byte, 100)
	_, err = object.ReadAt(got, 0)
	Must(p, err)

	p.put("f", Noise(2, size))
	if _, err = object.ReadAt(got, size/2); err != nil || string(got) != old[size/2:][:100] {
		WantError(p, "reading on", err, connector.ErrChanged)
	}
	_, err = conn.Open(p.Context(), "f", entry.Version)
	WantError(p, "opening the old version", err, connector.ErrChanged)
	_, err = conn.Open(p.Context(), "absent", entry.Version)
	WantError(p, "opening a version of nothing", err, connector.ErrChanged)
}

// cutAfter drops the connection each time the server has sent the given number of further bytes, up to the given
// number of times.
func cutAfter(proxy *testenv.Proxy, bytes, times int64) *atomic.Int64 {
	cuts, mark := new(atomic.Int64), proxy.Received.Load()+bytes
	proxy.Follow(func(_ []byte, toServer bool) testenv.Action {
		if !toServer && proxy.Received.Load() > mark && cuts.Add(1) <= times {
			return testenv.Cut
		}
		return testenv.Pass
	})
	return cuts
}

func testCutRead(p *place) {
	const rows = 300_000
	var table strings.Builder
	table.WriteString("name\n")
	for i := range rows {
		fmt.Fprintf(&table, "row%07d\n", i)
	}
	p.put("t.csv", table.String())
	proxy := p.proxy()
	conn := p.open(proxy.Addr)

	cuts := cutAfter(proxy, 1<<20, 2)
	p.wantContent(conn, "t.csv", table.String())
	if cuts.Load() < 2 {
		p.Error("the read was not cut")
	}

	cutAfter(proxy, 2<<20, 1<<30)
	n, err := Count(p, conn, connector.Scan{Path: "t.csv"})
	WantError(p, fmt.Sprintf("a read that is cut for good after %d rows", n), err, nil)

	proxy.Follow(nil)
	if n, err := Count(p, conn, connector.Scan{Path: "t.csv"}); n != rows || err != nil {
		p.Errorf("the next read gave %d rows, %v", n, err)
	}
}

func testCutListing(p *place) {
	const files = 40
	for i := range files {
		p.put(fmt.Sprintf("%d/file", i), "x")
	}
	proxy := p.proxy()
	conn := p.open(proxy.Addr)
	_, err := conn.Stat(p.Context(), "0/file")
	Must(p, err)
	cuts := cutAfter(proxy, 2000, 1)
	if got, err := Paths(p, conn, "**"); len(got) != files || err != nil || cuts.Load() == 0 {
		p.Errorf("listed %d files, %v, with %d cuts", len(got), err, cuts.Load())
	}
}

// Count reads the rows of a scan.
func Count(t testing.TB, conn Conn, scan connector.Scan) (int64, error) {
	run, err := conn.Begin(t.Context(), connector.RunOptions{})
	Must(t, err)
	defer run.Close()
	reader, err := run.Read(t.Context(), scan)
	if err != nil {
		return 0, err
	}
	defer reader.Release()
	var n int64
	for reader.Next() {
		n += reader.RecordBatch().NumRows()
	}
	return n, reader.Err()
}

// WideParquet returns a file of five columns, a to e, with 8 bytes a row in each.
func WideParquet(t testing.TB, rows int) string {
	random, table := rand.New(rand.NewPCG(1, 2)), make([]struct{ A, B, C, D, E int64 }, rows)
	for i := range table {
		for _, cell := range []*int64{&table[i].A, &table[i].B, &table[i].C, &table[i].D, &table[i].E} {
			*cell = int64(random.Uint64())
		}
	}
	reader := connector.FromSlice(table)
	defer reader.Release()
	var file strings.Builder
	_, err := parquet.Format{}.Write(t.Context(), formats.Output{Writer: &file}, reader)
	Must(t, err)
	return file.String()
}

func testOneColumn(p *place) {
	const rows = 400_000
	p.put("t.parquet", WideParquet(p, rows))
	proxy := p.proxy()
	n, err := Count(p, p.open(proxy.Addr), connector.Scan{Path: "t.parquet", Columns: []string{"c"}})
	const column, slack = 8 * rows, 160 << 10
	got := proxy.Received.Load()
	if p.Logf("%d bytes fetched for a column of %d", got, column); n != rows || err != nil || got < column || got > column+slack {
		p.Errorf("read %d rows, %v", n, err)
	}
}

func testUnreachable(p *place) {
	proxy := p.proxy()
	var asked atomic.Bool
	proxy.Follow(func([]byte, bool) testenv.Action { asked.Store(true); return testenv.Cut })
	conn := p.open(proxy.Addr)
	if _, err := conn.Sources(p.Context()); err != nil || asked.Load() {
		p.Errorf("opening gave %v, and made a request: %v", err, asked.Load())
	}
	_, err := Paths(p, conn, "")
	WantError(p, "listing", err, nil)
	WantNoSecret(p, fmt.Sprintf("%+v %#v", err, err), p.Secrets...)
}
