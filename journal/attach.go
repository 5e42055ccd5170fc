package journal

import (
	"cmp"
	"context"
	"crypto/sha256"
	"encoding/hex"
	"io"
	"slices"

	"github.com/berthdata/berth/internal/vfs"
)

// An Attachment is data that a put publishes together with its file. It counts
// from the moment that the destination is that file, and not before, whatever
// crashes. Puts that use the same Name take turns, as those on one path do.
type Attachment struct {
	Name string `json:"name"`
	Data []byte `json:"data"`
}

// attachments is what has been attached under one name.
type attachments struct {
	Pending  *attached  `json:"pending,omitempty"` // counts only while it is at its Path
	Accepted []attached `json:"accepted"`          // newest first

	// Ended says that an item has since taken the newest file away from its path.
	Ended bool `json:"ended,omitempty"`

	// Damaged says that the earlier record failed its checks. It holds until an attachment is accepted.
	Damaged bool `json:"damaged,omitempty"`
}

type attached struct {
	Attachment
	Path name `json:"path"`
	File file `json:"file"`

	Replaced *file `json:"replaced,omitempty"` // what was at Path before
}

// generations is how many files under one name keep their attachment. The older
// ones serve readers that pinned a file before it was replaced.
const generations = 8

func attachmentFile(name string) string {
	sum := sha256.Sum256([]byte(name))
	return attachedDir + "/" + hex.EncodeToString(sum[:16])
}

func (s *attachments) propose(a attached) { s.Pending = &a }

func (s *attachments) accept(a attached) {
	// A small file is always hashed, since a write in the same tick of the clock
	// would not show.
	if now := a.File.verified; a.File.is(now) && now.Size > small {
		a.File.Changed = now.Changed
	}
	older := slices.DeleteFunc(s.Accepted, func(b attached) bool { return b.File.Inode == a.File.Inode && b.File.Sum == a.File.Sum })
	*s = attachments{Accepted: append([]attached{a}, older[:min(len(older), generations-1)]...)}
}

// attach durably takes a step with each attachment of an item.
func (j *Journal) attach(it *item, step func(*attachments, attached)) error {
	for _, a := range it.Attach {
		s, err := j.readAttachments(a.Name)
		if err != nil {
			return err
		}
		f := *it.File
		f.Changed = 0
		step(&s, attached{a, it.To, f, it.Replaces})
		if err := j.writeAttachments(a.Name, s); err != nil {
			return err
		}
	}
	return nil
}

// Attached returns the data last published under a name, whatever has become of
// its file since, or nil. It neither locks nor writes.
func (j *Journal) Attached(ctx context.Context, name string) ([]byte, error) {
	s, err := j.readAttachments(name)
	if err != nil {
		return nil, err
	}
	if p := s.Pending; p != nil {
		overlay, err := j.overlay(ctx)
		if err != nil {
			return nil, err
		}
		if arrived, err := j.isAt(ctx, cmp.Or(overlay[string(p.Path)], string(p.Path)), &p.File); err != nil {
			return nil, err
		} else if arrived {
			return p.Data, nil
		}
	}
	if s.Damaged {
		return nil, damagedAttachment(name)
	} else if len(s.Accepted) == 0 {
		return nil, nil
	}
	return s.Accepted[0].Data, nil
}

// AttachedTo returns the data that was published under a name with the content
// of an open file, or nil. That holds for a copy of the file too, which is hashed
// to find out. It neither locks nor writes.
func (j *Journal) AttachedTo(ctx context.Context, name string, info vfs.Info, content io.ReaderAt) ([]byte, error) {
	data, edited, err := j.AttachedOrEdited(ctx, name, info, content)
	if edited {
		return nil, err
	}
	return data, err
}

// AttachedOrEdited is [Journal.AttachedTo] that also finds the data for a file which another
// program has changed or replaced since it was published, and then reports that it is edited.
// [Options.AttachmentOf] says when that ends.
func (j *Journal) AttachedOrEdited(ctx context.Context, name string, info vfs.Info, content io.ReaderAt) (data []byte, edited bool, err error) {
	s, err := j.readAttachments(name)
	if err != nil {
		return nil, false, err
	}
	if data, err = s.matching(ctx, info, content); data != nil || err != nil {
		return data, false, err
	}
	switch {
	case s.Pending != nil && s.Pending.File.is(info):
		return s.Pending.Data, true, nil
	case s.Damaged:
		return nil, false, damagedAttachment(name)
	case s.Ended || len(s.Accepted) == 0:
		return nil, false, nil
	case slices.ContainsFunc(s.Accepted, func(a attached) bool { return a.Replaced != nil && a.Replaced.unmodified(info) }):
		return nil, false, nil // The caller pinned the file before it was replaced.
	}
	return s.Accepted[0].Data, true, nil
}

// matching returns the data that was published with the content of a file, or nil.
func (s *attachments) matching(ctx context.Context, info vfs.Info, content io.ReaderAt) (_ []byte, err error) {
	// Equal content may have been published with other data, so that very file comes first.
	candidates := s.Accepted
	if i := slices.IndexFunc(candidates, func(a attached) bool { return a.File.is(info) }); i > 0 {
		candidates = slices.Insert(candidates, 0, candidates[i])
	}
	if p := s.Pending; p != nil && p.File.is(info) {
		candidates = slices.Insert(candidates, 0, *p)
	}
	var sum string
	for _, a := range candidates {
		if a.File.untouched(info) {
			return a.Data, nil
		}
		if a.File.Size == info.Size && sum == "" {
			if sum, err = sumOf(ctx, content, info.Size, vfs.ChecksumPrefix); err != nil {
				return nil, err
			}
		}
		if sum == a.File.Sum {
			return a.Data, nil
		}
	}
	return nil, nil
}
