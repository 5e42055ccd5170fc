package outbox

import (
	"cmp"
	"errors"
	"fmt"
	"io/fs"
	"slices"
)

// An item has one intent file for each of its destinations. All are durable before Commit is called,
// and none is removed until the outcome is stored. So an item that lacks one of them either never
// reached Commit, or is already decided.

// writeIntents durably marks each destination of the item as being changed by it.
func (e *entry[S]) writeIntents(s store) error {
	intent := *e
	intent.Item = withoutSamples(e.Item)
	for _, file := range e.intentFiles() {
		if err := writeJSON(s, e.Plan, file, intent); err != nil {
			return err
		}
	}
	return nil
}

// readIntent returns the entry in an intent file, or nil if there is no such file.
func readIntent[S any](s store, file string) (*entry[S], error) {
	e, err := readJSON[entry[S]](s, file)
	if errors.Is(err, fs.ErrPermission) {
		return nil, fmt.Errorf("another user's item on the same table or path was interrupted, and that user must reconcile it: %w", err)
	}
	return e, err
}

// readIntents returns the items whose intents are in files, each once.
func readIntents[S any](s store, files []string) (intents []*entry[S], _ error) {
	for _, file := range files {
		e, err := readIntent[S](s, file)
		if err != nil {
			return nil, err
		}
		if e != nil && !slices.ContainsFunc(intents, e.isSameItem) {
			intents = append(intents, e)
		}
	}
	return intents, nil
}

// listIntents returns this Target's items that are running or were interrupted, oldest first.
// It leaves out those of other users, and takes no lock.
func (o *Outbox[S]) listIntents() (intents []*entry[S], err error) {
	s, err := o.location.open()
	if err != nil {
		return nil, ignore(err, fs.ErrNotExist)
	}
	defer s.Close()
	names, err := s.list(intentsDir)
	for _, name := range names {
		e, readErr := readIfOwned[entry[S]](s, intentsDir+"/"+name, o.opts.TargetID)
		if e != nil {
			intents = append(intents, e)
		}
		err = cmp.Or(err, ignore(readErr, fs.ErrPermission))
	}
	slices.SortFunc(intents, func(a, b *entry[S]) int {
		return cmp.Or(cmp.Compare(a.Plan, b.Plan), cmp.Compare(a.Number, b.Number))
	})
	return slices.CompactFunc(intents, (*entry[S]).isSameItem), err
}
