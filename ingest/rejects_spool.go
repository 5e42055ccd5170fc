package ingest

import (
	"bytes"
	"encoding/gob"
	"fmt"
	"io"
	"os"
)

// spoolMemory is how many bytes of rejects a run keeps in memory before it uses a temporary file.
const spoolMemory = 4 << 20

// A rejectSpool holds the rejects of a run from when their files are read until the commit.
// The rejects of one file are one gob stream. Files are read one after another, so those
// streams never interleave. The zero value is ready to use.
type rejectSpool struct {
	extents map[*file]extent
	encoder *gob.Encoder // of the file that is being read; nil before its first reject
	reason  string       // of that file's latest reject

	temp    *os.File // nil until the buffer has been full
	flushed int64    // how many bytes are in temp
	buffer  []byte   // the bytes that follow the bytes in temp
}

// An extent is a range of the spool's bytes.
type extent struct{ start, end int64 }

// A spooledReject is the part of a [reject] that differs within a file.
type spooledReject struct {
	Line                 int64
	Column, Cell, Record string
	Reason               string // empty if it is the same as in the reject before
}

// restart forgets the rejects of a file that is about to be read, perhaps not for the first time.
func (s *rejectSpool) restart(f *file) {
	if old, ok := s.extents[f]; ok && old.end == s.size() { // Nothing follows, so the space is used again.
		s.buffer = s.buffer[:max(old.start-s.flushed, 0)]
		s.flushed = min(s.flushed, old.start)
	}
	delete(s.extents, f)
	s.encoder, s.reason = nil, ""
}

// add appends a reject of the file that was last passed to restart.
func (s *rejectSpool) add(f *file, r spooledReject) error {
	start := s.extents[f].start
	if s.encoder == nil {
		s.encoder, start = gob.NewEncoder(s), s.size()
	}
	if r.Reason == s.reason {
		r.Reason = ""
	} else {
		s.reason = r.Reason
	}
	if err := s.encoder.Encode(&r); err != nil {
		return fmt.Errorf("keeping the rejected rows of %s in a temporary file: %w", f.Path, err)
	}
	if s.extents == nil {
		s.extents = map[*file]extent{}
	}
	s.extents[f] = extent{start, s.size()}
	return nil
}

func (s *rejectSpool) size() int64 { return s.flushed + int64(len(s.buffer)) }

// Write appends bytes for the encoder.
func (s *rejectSpool) Write(p []byte) (n int, err error) {
	s.buffer = append(s.buffer, p...)
	if len(s.buffer) < spoolMemory {
		return len(p), nil
	}
	if s.temp == nil {
		if s.temp, err = os.CreateTemp("", "berth-rejects-"); err != nil {
			return 0, err
		}
		_ = os.Remove(s.temp.Name()) // A killed run then leaves nothing. Where this fails, close removes it.
	}
	if _, err := s.temp.WriteAt(s.buffer, s.flushed); err != nil {
		return 0, err
	}
	s.flushed, s.buffer = s.size(), s.buffer[:0]
	return len(p), nil
}

// A spoolReader reads the rejects of one file.
type spoolReader struct {
	decoder *gob.Decoder
	reason  string // of the latest reject that was read
}

func (s *rejectSpool) open(f *file) *spoolReader {
	e := s.extents[f]
	var content io.Reader = bytes.NewReader(s.buffer[max(e.start-s.flushed, 0):max(e.end-s.flushed, 0)])
	if e.start < s.flushed {
		content = io.MultiReader(io.NewSectionReader(s.temp, e.start, min(e.end, s.flushed)-e.start), content)
	}
	return &spoolReader{decoder: gob.NewDecoder(content)}
}

// next returns a reject with its reason, or [io.EOF].
func (r *spoolReader) next() (spooledReject, error) {
	next := spooledReject{Reason: r.reason} // The decoder leaves a field alone if it was empty.
	err := r.decoder.Decode(&next)
	r.reason = next.Reason
	return next, err
}

func (s *rejectSpool) close() {
	if s.temp != nil {
		s.temp.Close()
		_ = os.Remove(s.temp.Name()) // It is usually gone already.
	}
}
