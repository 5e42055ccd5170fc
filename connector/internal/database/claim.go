package database

import (
	"cmp"
	"context"
	"crypto/sha256"
	"fmt"
	"io"
	"strings"
	"sync"
	"time"

	"github.com/berthdata/berth/internal/plans"
)

// Claim implements [effects.Checkpointer]. On a server, a dedicated session holds the claim as a lock, so the
// claim ends if the process dies. A name without a dot is in the default schema, like a table's name.
func (c *Conn) Claim(ctx context.Context, name string) (io.Closer, error) {
	if err := cmp.Or(context.Cause(ctx), context.Cause(c.open)); err != nil {
		return nil, err
	} else if c.opts.Claim != nil {
		return c.claimByOption(name)
	}
	s, err := c.connect(ctx, Recovering)
	if err != nil {
		return nil, err
	}
	qualified := name
	if !strings.Contains(name, ".") {
		qualified = s.Dialect().Schema + "." + name
	}
	claim := s.Dialect().Claim
	key := QuoteText(fmt.Sprintf("%.16x", sha256.Sum256([]byte(s.Dialect().storedName(qualified)))))
	got := ""
	if err = s.Exec(ctx, claim.Begin); err == nil {
		got, err = Text(ctx, s, fmt.Sprintf(claim.Take, key))
	}
	ctx = context.WithoutCancel(ctx)
	if got != "1" {
		endClaim(ctx, s)
		return nil, cmp.Or(err, plans.Claimed(name))
	}
	stopHeartbeat := startHeartbeat(ctx, s)
	return closer(sync.OnceFunc(func() {
		stopHeartbeat()
		endClaim(ctx, s)
	})), nil
}

// endClaim releases the claim before it closes the session, because a server takes a
// moment to notice that a session has ended.
func endClaim(ctx context.Context, s Session) {
	ctx, cancel := context.WithTimeout(ctx, claimGrace)
	defer cancel()
	_ = s.Exec(ctx, s.Dialect().Claim.Release) // If this fails, closing the session releases it.
	s.Close()
}

const (
	// heartbeatInterval is shorter than the idle timeout of any pooler or load balancer.
	heartbeatInterval = 500 * time.Millisecond

	// claimGrace is how long the end of a claim waits for the server to answer.
	claimGrace = 5 * time.Second
)

// startHeartbeat runs a statement at intervals, so that no pooler or load balancer closes the claim's session as
// idle. The session must not be used until stop has returned.
func startHeartbeat(ctx context.Context, s Session) (stop func()) {
	ctx, abort := context.WithCancel(ctx)
	stopping, stopped := make(chan struct{}), make(chan struct{})
	go func() {
		defer close(stopped)
		for s.Exec(ctx, s.Dialect().Claim.Heartbeat) == nil {
			select {
			case <-stopping:
				return
			case <-time.After(heartbeatInterval):
			}
		}
	}()
	return func() {
		defer abort()
		defer time.AfterFunc(claimGrace, abort).Stop()
		close(stopping)
		<-stopped
	}
}

func (c *Conn) claimByOption(name string) (io.Closer, error) {
	claim, err := c.opts.Claim(name)
	if err != nil {
		return nil, err
	}
	c.claims.Add(1)
	return closer(sync.OnceFunc(func() {
		c.claims.Add(-1)
		claim.Close()
	})), nil
}

// ClaimSQL has the statements with which a session takes, keeps and releases a named lock.
type ClaimSQL struct {
	Begin     string // comes first, and keeps the server from ending the session for being idle
	Take      string // selects 1 if it got the name, which is %s
	Heartbeat string // does nothing; it runs right after Take, and then at intervals
	Release   string
}

type closer func()

func (f closer) Close() error {
	f()
	return nil
}
