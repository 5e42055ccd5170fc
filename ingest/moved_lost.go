package ingest

import (
	"context"
	"slices"
)

// lost returns the strays that have rows or are copies, and have left their place since the last run.
func (r *trail) lost(ctx context.Context) []*delivery {
	return slices.DeleteFunc(slices.Clone(r.strays), func(d *delivery) bool {
		return r.found[d] != nil || d.rows() == 0 && !d.isCopy() || d.gone || !r.covers(d.File) && !r.isVacated(ctx, d)
	})
}

// await leaves deliveries as they are while a file that may have them cannot be read.
func (r *trail) await(lost []*delivery) {
	unread := slices.DeleteFunc(slices.Clone(r.files), func(f *file) bool {
		undecodable := f.Status == "" && f.fingerprint == nil // It may be half compressed.
		return r.taken[f] || f.Status != Waiting && f.Status != Failed && !undecodable
	})
	for _, d := range lost {
		successor := r.listed[d.File]
		i := slices.IndexFunc(unread, func(f *file) bool {
			return f != successor && (f.Size >= d.content.Size || r.framingOf(f.Path).compression != "")
		})
		if i < 0 || r.found[d] != nil || successor != nil && r.taken[successor] {
			continue
		}
		if successor == nil {
			r.outside[d.File] = true
		} else if successor.Status == "" {
			successor.Status = Waiting
			r.notes.add(d.File, []string{"waits for " + unread[i].Path + ", which may be its earlier content under a new name"})
		}
	}
}
