package ingest

import (
	"fmt"
	"strings"
	"sync"
)

// notes are those of a [Report]. Each is given once, with the first file that it is about.
type notes struct {
	mu    sync.Mutex
	texts []string
	seen  map[string]bool
}

func (n *notes) add(path string, texts ...string) {
	const most = 100
	n.mu.Lock()
	defer n.mu.Unlock()
	for _, text := range texts {
		subject, _, _ := strings.Cut(text, ": ")
		if n.seen[subject] || len(n.texts) == most {
			continue
		} else if n.seen == nil {
			n.seen = map[string]bool{}
		}
		if n.seen[subject] = true; path != "" {
			text = path + ": " + text
		}
		n.texts = append(n.texts, text)
	}
}

// addf adds a note that is about no file in particular.
func (n *notes) addf(format string, args ...any) { n.add("", fmt.Sprintf(format, args...)) }
