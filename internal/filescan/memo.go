package filescan

import "sync"

// A Memo computes the value of each key once, and remembers it. The zero value is ready to use.
// It is safe for concurrent use.
type Memo[K comparable, V any] struct {
	entries sync.Map // from K to *memoEntry[V]
}

type memoEntry[V any] struct {
	mu    sync.Mutex
	value *V
}

// Get returns the value of a key, and calls compute if there is none yet. Concurrent calls for
// the same key wait for each other. compute must return a nil value when it fails, so that
// the next call tries again.
func (m *Memo[K, V]) Get(key K, compute func() (*V, error)) (_ *V, err error) {
	stored, _ := m.entries.LoadOrStore(key, new(memoEntry[V]))
	entry := stored.(*memoEntry[V])
	entry.mu.Lock()
	defer entry.mu.Unlock()
	if entry.value == nil {
		entry.value, err = compute()
	}
	return entry.value, err
}

// Has reports whether Get has been called for a key, even if it failed.
func (m *Memo[K, V]) Has(key K) bool {
	_, ok := m.entries.Load(key)
	return ok
}
