package plans

import (
	"errors"
	"io"
	"io/fs"

	"github.com/berthdata/berth/internal/vfs"
)

// Drafts are the plans that are being previewed. Each has an empty file in Dir and a
// claim in the file Claims, so a sweep finds those of dead processes without looking
// at other plans. Nothing is synced: a draft whose mark is lost is left to expire.
type Drafts struct {
	FS          vfs.FS
	Dir, Claims string
}

func (d Drafts) claim(id string) (io.Closer, error) { return Claim(d.FS, d.Claims, "\x00draft "+id) }

// Begin marks a plan as being previewed by a living process, until end is called.
func (d Drafts) Begin(id string) (end func(), err error) {
	claim, err := d.claim(id)
	if err != nil {
		return nil, err
	}
	mark, err := d.FS.Create(d.Dir + "/" + id)
	if errors.Is(err, fs.ErrNotExist) {
		if err = d.FS.Mkdir(d.Dir); err == nil || errors.Is(err, fs.ErrExist) {
			mark, err = d.FS.Create(d.Dir + "/" + id)
		}
	}
	if err != nil {
		claim.Close()
		return nil, err
	}
	mark.Close() // It is empty.
	return func() {
		_ = d.FS.Remove(d.Dir + "/" + id) // A sweep will.
		claim.Close()
	}, nil
}

// Sweep calls free for each draft whose process died, so that a job which is killed
// again and again does not fill the disk. It must spare one that was sealed before
// that. If it fails, the next sweep calls it again.
func (d Drafts) Sweep(free func(id string) error) {
	marks, _ := List(d.FS, d.Dir)
	for _, mark := range marks {
		if claim, err := d.claim(mark.Name); err == nil {
			if free(mark.Name) == nil {
				_ = d.FS.Remove(d.Dir + "/" + mark.Name)
			}
			claim.Close()
		}
	}
}
