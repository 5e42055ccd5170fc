package filescan

import "sync"

// A Memo works out the value of each key once. It does not keep failures.
type Memo[K comparable, V any] struct{ slots sync.Map }

type slot[V any] struct {
	sync.Mutex
	value *V
}

// Get returns the value of a key, which find works out if nobody has.
func (m *Memo[K, V]) Get(key K, find func() (*V, error)) (_ *V, err error) {
	stored, _ := m.slots.LoadOrStore(key, new(slot[V]))
	s := stored.(*slot[V])
	s.Lock()
	defer s.Unlock()
	if s.value == nil {
		s.value, err = find()
	}
	return s.value, err
}

// Has tells whether the value of a key has been asked for.
func (m *Memo[K, V]) Has(key K) bool {
	_, asked := m.slots.Load(key)
	return asked
}
