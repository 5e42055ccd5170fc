package database

import (
	"cmp"
	"context"
	"sync"
	"time"
)

// idleTimeout is how long an idle session is kept for reuse. It is short, because an open DuckDB session keeps other
// processes from opening the file.
const idleTimeout = 500 * time.Millisecond

// sessionPool is a pool of at most one session.
type sessionPool struct {
	mu      sync.Mutex
	session Session
	timer   *time.Timer
}

// take removes the session from the pool. It returns nil if the pool is empty.
func (i *sessionPool) take() Session {
	i.mu.Lock()
	defer i.mu.Unlock()
	s := i.session
	i.session = nil
	return s
}

// swap closes the pooled session, if any, and pools s, which may be nil.
func (i *sessionPool) swap(s Session) {
	i.mu.Lock()
	defer i.mu.Unlock()
	if i.session != nil {
		i.session.Close()
		i.timer.Stop()
	}
	if i.session = s; s == nil {
		return
	} else if i.timer == nil {
		i.timer = time.AfterFunc(idleTimeout, func() { i.swap(nil) })
	}
	i.timer.Reset(idleTimeout)
}

func (c *Conn) connect(ctx context.Context, purpose Purpose) (Session, error) {
	if err := cmp.Or(context.Cause(ctx), context.Cause(c.open)); err != nil {
		return nil, err
	}
	if s := c.idle.take(); s != nil {
		if s.Begin(ctx, purpose) == nil {
			return s, nil
		}
		s.Close()
	}
	s, err := c.opts.Connect(ctx, purpose)
	if err != nil {
		return nil, err
	}
	if err := s.Begin(ctx, purpose); err != nil {
		s.Close()
		return nil, err
	}
	return s, nil
}

func (c *Conn) release(s Session) {
	ctx, cancel := context.WithTimeout(c.open, time.Second)
	defer cancel()
	if ctx.Err() != nil || s.Reset(ctx) != nil {
		s.Close()
	} else if c.idle.swap(s); c.open.Err() != nil {
		c.idle.swap(nil)
	}
}

// withSession calls use with a session, which it releases afterwards.
func (c *Conn) withSession(ctx context.Context, purpose Purpose, use func(Session) error) error {
	s, err := c.connect(ctx, purpose)
	if err != nil {
		return err
	}
	defer c.release(s)
	return use(s)
}
