package ingest

import (
	"context"
	"path"
	"slices"
)

// telling is the size from which one file does not begin with another by chance.
const telling = 1 << 10

// lost returns the strays that have rows, and have left their place since the last run.
func (r *trail) lost(ctx context.Context) []*delivery {
	return slices.DeleteFunc(slices.Clone(r.strays), func(d *delivery) bool {
		return r.found[d] != nil || d.rows == 0 || d.gone || !r.covers(d.File) && !r.isVacated(ctx, d)
	})
}

// adopt gives a file the delivery with which it begins, unless it is another.
func (r *trail) adopt(d *delivery, f *file, b beginning) error {
	date, _ := r.pattern.Match(d.File)
	grew, namesake, successor := b.size > d.Size, path.Base(d.File) == path.Base(f.Path), r.listed[d.File]
	if r.covers(d.File) && !date.Equal(f.Date) || !r.covers(d.File) && !namesake || r.Mode == Mirror && f.earlier != nil {
		return nil
	}
	vacant := f.earlier == nil || r.found[f.earlier] != nil
	switch {
	case !grew && !b.packed && successor == nil: // The same again, after the first was deleted.
	case b.packed || d.Size >= telling || namesake && grew || successor != nil && (grew || vacant):
		r.take(d, f)
	case len(r.Key) == 0 && !r.opts.FullRefresh && (successor != nil || r.holds(date, d.Modified)):
		return invalid("%s begins with all that was loaded from %s, which is too short to tell whether it was renamed; "+
			"if it was, give it that name again for one run, and if it is a new delivery, take it away for one run", f.Path, d.File)
	}
	return nil
}

// await leaves deliveries as they are while a file that may have them cannot be read.
func (r *trail) await(lost []*delivery) {
	unread := slices.DeleteFunc(slices.Clone(r.files), func(f *file) bool { return r.taken[f] || f.Status != Waiting && f.Status != Failed })
	for _, d := range lost {
		successor := r.listed[d.File]
		i := slices.IndexFunc(unread, func(f *file) bool { return f != successor && (f.Size >= d.Size || r.compression(f.Path) != "") })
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
