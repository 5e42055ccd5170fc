package iceberg

import (
	"fmt"
	"slices"
	"sync"
)

// A noteList collects the notes that a scan or a commit shows to the user, without duplicates.
// It is safe for concurrent use.
type noteList struct {
	mu    sync.Mutex
	notes []string
}

func (l *noteList) addf(format string, args ...any) {
	note := fmt.Sprintf(format, args...)
	l.mu.Lock()
	defer l.mu.Unlock()
	if !slices.Contains(l.notes, note) {
		l.notes = append(l.notes, note)
	}
}

func (l *noteList) all() []string {
	l.mu.Lock()
	defer l.mu.Unlock()
	return slices.Clone(l.notes)
}
