package remote

import (
	"context"
	"errors"
	"fmt"
	"math/rand/v2"
	"time"

	"github.com/berthdata/berth/connector"
	"github.com/berthdata/berth/internal/runtime/fault"
)

// ErrReplaced is the error for a read of a version that no longer exists.
var ErrReplaced = connector.Errorf(connector.ErrChanged, "the file has been replaced or deleted")

// A Transient is a failure of the network or the server that may succeed on a retry. It keeps only the text of
// its cause, because a reader would mistake a wrapped io.EOF for the end of the file.
type Transient struct {
	Text     string
	Harmless bool // the request is known to have changed nothing
	Ended    bool // the server has finished with the request, so it cannot take effect later
}

func (t Transient) Error() string { return t.Text }

// Retry calls request until it succeeds or fails permanently. After a [Transient] error it makes up to five
// attempts, with less than two seconds of backoff in total.
func Retry(ctx context.Context, request func() error) error {
	const first, last = 100 * time.Millisecond, 800 * time.Millisecond
	for pause := first; ctx.Err() == nil; pause *= 2 {
		err := request()
		if err != nil && ctx.Err() != nil {
			break
		}
		if _, transient := errors.AsType[Transient](err); !transient || pause > last {
			return err
		}
		Sleep(ctx, pause/2+rand.N(pause/2))
	}
	return context.Cause(ctx)
}

// Sleep returns after d, or sooner if ctx ends.
func Sleep(ctx context.Context, d time.Duration) {
	select {
	case <-time.After(d):
	case <-ctx.Done():
	}
}

// At adds the URL of a path to an error. It returns nil if err is nil.
func (s *Store[D]) At(path string, err error) error {
	if err == nil {
		return nil
	}
	return fmt.Errorf("%q: %w", s.roots[0]+path, err)
}

// Call makes an idempotent request about a path, with retries.
func (s *Store[D]) Call(ctx context.Context, path string, request func(D) error) error {
	return s.At(path, Retry(ctx, func() (err error) {
		defer fault.Recover(connector.ErrInvalid, &err)
		driver, err := s.Driver()
		if err != nil {
			return err
		}
		return request(driver)
	}))
}

// fetch fills p. If the connection breaks, it resumes from the last byte received, for as long as each attempt
// makes progress.
func (s *Store[D]) fetch(ctx context.Context, file Info, p []byte, off int64) error {
	select {
	case s.slots <- struct{}{}:
		defer func() { <-s.slots }()
	case <-ctx.Done():
		return context.Cause(ctx)
	}
	return s.Call(ctx, file.Key[len(s.prefix):], func(d D) error {
		for {
			n, err := d.Read(ctx, file, p, off)
			p, off = p[n:], off+int64(n)
			switch {
			case len(p) == 0:
				return nil
			case errors.Is(err, connector.ErrNotFound):
				return ErrReplaced
			case n == 0:
				return err
			}
		}
	})
}
