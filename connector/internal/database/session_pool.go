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
func (p *sessionPool) take() Session {
	p.mu.Lock()
	defer p.mu.Unlock()
	s := p.session
	p.session = nil
	return s
}

// swap closes the pooled session, if any, and pools s, which may be nil.
func (p *sessionPool) swap(s Session) {
	p.mu.Lock()
	defer p.mu.Unlock()
	if p.session != nil {
		p.session.Close()
		p.timer.Stop()
	}
	if p.session = s; s == nil {
		return
	} else if p.timer == nil {
		p.timer = time.AfterFunc(idleTimeout, func() { p.swap(nil) })
	}
	p.timer.Reset(idleTimeout)
}

// connect returns a session that has begun its use. It reuses the pooled session if that still works.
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

// release resets a session and keeps it for reuse, or closes it if that fails.
func (c *Conn) release(s Session) {
	ctx, cancel := context.WithTimeout(c.open, time.Second)
	defer cancel()
	if ctx.Err() != nil || s.Reset(ctx) != nil {
		s.Close()
		return
	}
	c.idle.swap(s)
	if c.open.Err() != nil { // The Conn was closed in the meantime.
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
