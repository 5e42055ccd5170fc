package ingest

import (
	"fmt"
	"strings"
	"sync"
)

// notes collects the notes of a [Report]. It is safe for concurrent use.
type notes struct {
	mu    sync.Mutex
	texts []string
	seen  map[string]bool // the subjects of texts
}

// maxNotes is how many notes a report has at most.
const maxNotes = 100

// add adds notes about the file at a path, or about no file if path is empty. The subject of a note is
// its text before any colon. Each subject is reported once, with the first file that it is about.
func (n *notes) add(path string, texts ...string) {
	n.mu.Lock()
	defer n.mu.Unlock()
	if n.seen == nil {
		n.seen = map[string]bool{}
	}
	for _, text := range texts {
		subject, _, _ := strings.Cut(text, ": ")
		if n.seen[subject] || len(n.texts) == maxNotes {
			continue
		}
		n.seen[subject] = true
		if path != "" {
			text = path + ": " + text
		}
		n.texts = append(n.texts, text)
	}
}

// addf adds a note that is about no file in particular.
func (n *notes) addf(format string, args ...any) { n.add("", fmt.Sprintf(format, args...)) }
