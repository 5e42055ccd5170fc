package text

import (
	"context"
	"fmt"
	"sync"

	"github.com/berthdata/berth/formats/internal/raw"
	"github.com/berthdata/berth/formats/internal/sniff"
)

// readNotes collects the notes of one read: what it left out, and what it read as data although
// it may not be. It is safe for concurrent use, and blocks may arrive in any order.
type readNotes struct {
	monitor *sniff.Monitor

	mu          sync.Mutex
	emptyRows   int
	unknownKey  *string // an example of a JSON key that was left out
	warning     string  // why the first doubtful row may have been split wrongly
	warningLine int64
	blockNotes  []string
}

func newReadNotes(t *Table) *readNotes { return &readNotes{monitor: newMonitor(t)} }

func newMonitor(t *Table) *sniff.Monitor {
	columns := make([]sniff.Column, len(t.columns))
	for i := range t.columns {
		columns[i] = sniff.Column{Format: &t.columns[i].Format, Field: t.columns[i].field}
	}
	return sniff.NewMonitor(t.src.sniffTable(), columns)
}

func (n *readNotes) observe(ctx context.Context, b *raw.Block) {
	n.monitor.Observe(ctx, b)

	n.mu.Lock()
	defer n.mu.Unlock()
	n.emptyRows += b.EmptyRows
	if b.Note != "" {
		n.blockNotes = append(n.blockNotes, b.Note)
	}
	if len(b.UnknownKeys) > 0 && n.unknownKey == nil {
		n.unknownKey = new(b.UnknownKeys[0].Column)
	}
	if b.Warning.Reason != "" {
		if line := b.LineOf(b.Warning.Span); n.warning == "" || line < n.warningLine {
			n.warning, n.warningLine = b.Warning.Reason, line
		}
	}
}

func (n *readNotes) list() (notes []string) {
	n.mu.Lock()
	defer n.mu.Unlock()
	if n.emptyRows > 0 {
		notes = append(notes, fmt.Sprintf("empty rows skipped: %d; with keep_empty_rows, those that have separators are read as rows of NULLs", n.emptyRows))
	}
	if n.unknownKey != nil {
		notes = append(notes, fmt.Sprintf("keys that first appear after the sample, such as %q, are left out; "+
			"declare them, or set sample to -1", *n.unknownKey))
	}
	if n.warning != "" {
		notes = append(notes, fmt.Sprintf("line %d: %s", n.warningLine, n.warning))
	}
	notes = append(notes, n.monitor.Notes()...)
	return append(notes, n.blockNotes...)
}
