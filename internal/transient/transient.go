// Package transient carries the scope of effects.WithTransient from the host to the connectors.
package transient

import (
	"context"
	"sync"
)

// A Scope keeps transient plans alive until it ends. It is safe for concurrent use.
type Scope struct {
	mu       sync.Mutex
	releases map[string]func() // by plan ID; nil once the scope has ended
}

type scopeKey struct{}

// NewScope returns a new scope, and a context that carries it.
func NewScope(ctx context.Context) (context.Context, *Scope) {
	s := &Scope{releases: map[string]func(){}}
	return context.WithValue(ctx, scopeKey{}, s), s
}

// ScopeFrom returns the scope in ctx, or nil.
func ScopeFrom(ctx context.Context) *Scope {
	s, _ := ctx.Value(scopeKey{}).(*Scope)
	return s
}

// Hold arranges for release to be called once, when the plan is released or the scope ends.
// If the scope has ended already, Hold calls it at once.
func (s *Scope) Hold(planID string, release func()) {
	s.mu.Lock()
	isOpen := s.releases != nil
	if isOpen {
		s.releases[planID] = release
	}
	s.mu.Unlock()
	if !isOpen {
		release()
	}
}

// Release lets go of a plan, if the scope in ctx holds it. A scope that lasts through many
// plans would otherwise keep a file open for each.
func Release(ctx context.Context, planID string) {
	s := ScopeFrom(ctx)
	if s == nil {
		return
	}
	s.mu.Lock()
	release := s.releases[planID]
	delete(s.releases, planID)
	s.mu.Unlock()
	if release != nil {
		release()
	}
}

// End releases every plan of the scope. It may be called more than once.
func (s *Scope) End() {
	s.mu.Lock()
	releases := s.releases
	s.releases = nil
	s.mu.Unlock()
	for _, release := range releases {
		release()
	}
}
