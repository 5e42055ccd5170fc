// Package remote implements [connector.Remote] for a bucket or a file server. A [Driver] makes single requests,
// and a [Store] adds everything else: it confines paths to the root, matches globs, retries transient failures
// with backoff, and turns small reads into larger range requests that run ahead of the reader.
package remote

import (
	"context"
	"errors"
	"io"
	"sync"
	"time"

	"github.com/berthdata/berth/connector"
)

// A Driver talks to one kind of server. Each call must make exactly one attempt. Each error must match a
// sentinel of package connector or be [Transient], and must not contain a secret.
type Driver interface {
	// List returns one page of files, in any order. It may hold more than was asked for.
	List(ctx context.Context, q Query) (Page, error)

	// Stat describes a file, or fails with connector.ErrNotFound.
	Stat(ctx context.Context, key string) (Info, error)

	// Read fills p from one version of a file, or fails with connector.ErrChanged. Even after an error, the
	// first n bytes must be from that version.
	Read(ctx context.Context, file Info, p []byte, off int64) (n int, err error)

	// Close ends its network connections.
	io.Closer
}

// A Query asks for the files whose keys begin with Prefix.
type Query struct {
	Prefix   string
	Depth    int    // how many levels of folders are wanted; 0 means all
	PageSize int32  // the page size; 0 leaves it to the server
	Token    string // the Next of the previous page
}

// A Page is part of a listing.
type Page struct {
	Files []Info
	Next  string // empty on the last page
}

// An Info is one version of a file.
type Info struct {
	Key      string    `json:"key"` // its path, with the Store's prefix
	Version  string    `json:"version"`
	Size     int64     `json:"size"`
	Modified time.Time `json:"modified"`
	Writer   string    `json:"-"` // the plan item that wrote it, if Stat finds one in its metadata
}

// maxConcurrentFetches bounds the ranges that a Store fetches at once.
const maxConcurrentFetches = 32

// A Store is the files below a prefix. It is safe for concurrent use.
type Store[D Driver] struct {
	roots   []string
	prefix  string
	connect func() (D, error)

	life   context.Context
	end    context.CancelCauseFunc
	slots  chan struct{}
	recent windowCache

	mu     sync.Mutex
	driver *D
}

var errClosed = connector.Errorf(connector.ErrInvalid, "the connection is closed")

// New returns the Store of a prefix, which is empty or ends in a slash. It calls
// connect when it is first used, and again if that has failed.
func New[D Driver](roots []string, prefix string, connect func() (D, error)) *Store[D] {
	s := &Store[D]{roots: roots, prefix: prefix, connect: connect, slots: make(chan struct{}, maxConcurrentFetches)}
	s.life, s.end = context.WithCancelCause(context.Background())
	return s
}

// Roots implements [connector.Remote].
func (s *Store[D]) Roots() []string { return append([]string(nil), s.roots...) }

// Driver returns the Store's driver, and connects first if necessary.
func (s *Store[D]) Driver() (driver D, err error) {
	s.mu.Lock()
	defer s.mu.Unlock()
	switch {
	case s.life.Err() != nil:
		return driver, errClosed
	case s.driver != nil:
		return *s.driver, nil
	}
	if driver, err = s.connect(); err == nil {
		s.driver = &driver
	}
	return driver, err
}

// Close stops the reads of all Objects.
func (s *Store[D]) Close() error {
	s.end(errClosed)
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.driver == nil {
		return nil
	}
	return (*s.driver).Close()
}

// Info describes the current version of the file at a path.
func (s *Store[D]) Info(ctx context.Context, path string) (info Info, err error) {
	key, err := s.Key(path)
	if err != nil {
		return info, err
	}
	err = s.Call(ctx, path, func(d D) (err error) {
		if info, err = d.Stat(ctx, key); err == nil && info.Version == "" {
			return connector.Errorf(connector.ErrUnsupported, "the server reports no version for the file")
		}
		return err
	})
	info.Key = key
	return info, err
}

// Stat implements [connector.Store].
func (s *Store[D]) Stat(ctx context.Context, path string) (connector.Entry, error) {
	info, err := s.Info(ctx, path)
	if err != nil {
		return connector.Entry{}, err
	}
	return s.entry(info), nil
}

func (s *Store[D]) entry(info Info) connector.Entry {
	path := info.Key[len(s.prefix):]
	return connector.Entry{Resource: path, Version: info.Version, Path: path, Size: info.Size, Modified: info.Modified.UTC()}
}

// Open implements [connector.Store].
func (s *Store[D]) Open(ctx context.Context, path, version string) (connector.Object, error) {
	info, err := s.Info(ctx, path)
	if version != "" && (errors.Is(err, connector.ErrNotFound) || err == nil && info.Version != version) {
		err = s.At(path, ErrReplaced)
	}
	if err != nil {
		return nil, err
	}
	life, end := context.WithCancelCause(s.life)
	return &object{size: info.Size, recent: &s.recent, life: life, end: end, fetch: func(p []byte, off int64) error {
		return s.fetch(life, info, p, off)
	}}, nil
}
