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

// Claim is that of [effects.Checkpointer]. On a server it lasts as long as a session of its own,
// and a name without a dot is one in the default schema, as a table's is.
func (c *Conn) Claim(ctx context.Context, name string) (io.Closer, error) {
	if err := cmp.Or(context.Cause(ctx), context.Cause(c.open)); err != nil {
		return nil, err
	} else if c.opts.Claim != nil {
		return c.claimByOption(name)
	}
	s, err := c.connect(ctx, Settling)
	if err != nil {
		return nil, err
	}
	qualified := name
	if !strings.Contains(name, ".") {
		qualified = s.Dialect().Schema + "." + name
	}
	claim, key := s.Dialect().Claim, QuoteText(fmt.Sprintf("%.16x", sha256.Sum256([]byte(qualified))))
	got := ""
	if err = s.Exec(ctx, claim.Stay); err == nil {
		got, err = Text(ctx, s, fmt.Sprintf(claim.Take, key))
	}
	if got != "1" {
		s.Close()
		return nil, cmp.Or(err, plans.Claimed(name))
	}
	return closer(sync.OnceFunc(func() {
		ctx, cancel := context.WithTimeout(context.WithoutCancel(ctx), time.Second)
		defer cancel()
		_ = s.Exec(ctx, claim.Release) // The server would take a moment to notice that the session has ended.
		s.Close()
	})), nil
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

// ClaimSQL is how a session holds a name.
type ClaimSQL struct {
	Stay    string // keeps the server from ending the session for being idle
	Take    string // selects 1 if it got the name, which is %s
	Release string
}

type closer func()

func (f closer) Close() error {
	f()
	return nil
}
