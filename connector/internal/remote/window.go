package remote

import (
	"context"
	"io"
	"slices"
	"sync"

	"github.com/berthdata/berth/connector"
)

// A request's latency costs as much time as transferring many bytes, so small reads share one request.
const (
	smallFile    = 1 << 20  // a file up to this size is fetched whole
	minPiece     = 64 << 10 // the smallest request; it also holds most Parquet footers
	maxPiece     = 4 << 20
	maxReadAhead = 4 * maxPiece
	keptBehind   = 2 << 20 // how much is kept behind the reader, for one that samples a file and then starts again
)

// A window is the read-ahead buffer of one reader of an object.
type window struct {
	*object

	mu     sync.Mutex
	start  int64    // where the reader began
	pieces []*piece // contiguous, in order
}

// A piece is the result of one range request.
type piece struct {
	off  int64
	data []byte
	err  error
	done chan struct{}
}

func (p *piece) end() int64 { return p.off + int64(len(p.data)) }

func (w *window) ReadAt(p []byte, off int64) (n int, err error) {
	switch {
	case w.life.Err() != nil:
		return 0, context.Cause(w.life)
	case off < 0:
		return 0, connector.Errorf(connector.ErrInvalid, "a read starts at the negative offset %d", off)
	case off >= w.size:
		return 0, io.EOF
	case len(p) == 0:
		return 0, nil
	}
	for _, piece := range w.cover(off, min(off+int64(len(p)), w.size)) {
		if <-piece.done; piece.err != nil {
			w.clear()
			return n, piece.err
		}
		n += copy(p[n:], piece.data[off+int64(n)-piece.off:])
	}
	if n < len(p) {
		return n, io.EOF
	}
	return n, nil
}

func (w *window) clear() {
	w.mu.Lock()
	defer w.mu.Unlock()
	w.pieces = nil
}

func (w *window) reaches(off int64) bool {
	w.mu.Lock()
	defer w.mu.Unlock()
	return w.holds(off)
}

// holds reports whether off lies in the pieces or just after them.
func (w *window) holds(off int64) bool {
	return len(w.pieces) > 0 && w.pieces[0].off <= off && off <= w.pieces[len(w.pieces)-1].end()
}

// cover returns the pieces that hold the bytes from off to end. It starts fetching the ones that are missing,
// and some beyond end.
func (w *window) cover(off, end int64) []*piece {
	w.mu.Lock()
	defer w.mu.Unlock()
	var next int64
	if w.holds(off) {
		next = w.pieces[len(w.pieces)-1].end()
	} else if w.pieces, w.start = nil, off; w.size > smallFile {
		next = min(off, w.size-minPiece)
	}
	ahead, least := w.readAhead(off, end)
	for next < min(end+ahead, w.size) {
		size := min(max(end-next, least), maxPiece, w.size-next)
		w.pieces = append(w.pieces, w.request(next, size))
		next += size
	}
	wanted := slices.DeleteFunc(slices.Clone(w.pieces), func(p *piece) bool { return p.end() <= off || p.off >= end })
	w.pieces = slices.DeleteFunc(w.pieces, func(p *piece) bool { return p.end()+keptBehind <= end })
	return wanted
}

// readAhead returns how far to fetch ahead of a read, and the smallest size of a request. Both grow with the
// distance that has been read in sequence. There is no read-ahead right after a seek, or for large reads that
// follow a seek, which is how Parquet columns are read.
func (w *window) readAhead(off, end int64) (ahead, least int64) {
	switch run := max(off-w.start, 0); {
	case w.size <= smallFile:
		return 0, w.size
	case w.start == 0:
		ahead = min(run, maxReadAhead)
	case run == 0 || end-off >= minPiece:
		return 0, 0
	default:
		ahead = min(run/4, maxReadAhead)
	}
	return ahead, max(ahead/2, minPiece)
}

func (o *object) request(off, size int64) *piece {
	p := &piece{off: off, data: make([]byte, size), done: make(chan struct{})}
	go func() {
		defer close(p.done)
		p.err = o.fetch(p.data, off)
	}()
	return p
}
