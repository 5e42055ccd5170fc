package outbox

import (
	"errors"
	"io/fs"

	"github.com/berthdata/berth/internal/plans"
)

// hasEnded reports whether a plan certainly has no item left to apply, because its record is gone or empty.
func (s store) hasEnded(id string) bool {
	info, err := s.Lstat(recordFile(id))
	return errors.Is(err, fs.ErrNotExist) || err == nil && info.Size == 0
}

// releaseTransient ends the draft of a transient plan, after the store in which it began has been closed.
func (o *Outbox[S]) releaseTransient(draft *plans.Draft, id string) {
	s, err := o.location.open()
	if err != nil {
		draft.Abandon()
		return
	}
	defer s.Close()
	if s.hasEnded(id) {
		s.plans().RemoveDraft(id)
	}
	draft.Abandon()
}
