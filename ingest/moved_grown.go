package ingest

import (
	"context"
	"path"
	"slices"

	"github.com/berthdata/berth/internal/parallel"
)

// byBeginning knows a file that has also grown, or was copied or compressed, as logs
// are when they rotate: it begins with a delivery that is no longer at its own path.
func (r *trail) byBeginning(ctx context.Context) error {
	lost := r.lost(ctx)
	files := slices.DeleteFunc(slices.Clone(r.files), func(f *file) bool { return r.taken[f] || f.Status != "" })
	if len(lost) == 0 || len(lost) == 1 && len(files) == 1 && files[0].earlier == lost[0] {
		return nil
	}
	begun, err := r.beginnings(ctx, files, r.prefixes(lost))
	if err != nil {
		return err
	}
	lost = slices.DeleteFunc(lost, func(d *delivery) bool { // It may have grown in its place.
		f := r.listed[d.File]
		r.taken[f] = r.taken[f] || begun[f].has(d)
		return begun[f].has(d)
	})
	like := r.queues(lost)
	for _, f := range files {
		if err := r.offer(f, begun[f], like); err != nil {
			return err
		}
	}
	r.await(lost)
	return nil
}

// offer lets a file adopt a delivery with which it begins: the longest, and of equals one with its name.
func (r *trail) offer(f *file, b beginning, like map[string][]*delivery) error {
	for _, sum := range slices.Backward(b.sums) {
		for _, key := range []string{sum + "/" + path.Base(f.Path), sum} {
			for len(like[key]) > 0 && r.found[like[key][0]] != nil {
				like[key] = like[key][1:]
			}
			if r.taken[f] || len(like[key]) == 0 {
				continue
			} else if err := r.adopt(like[key][0], f, b); err != nil {
				return err
			}
		}
	}
	return nil
}

// beginnings fails the files that it cannot read.
func (r *trail) beginnings(ctx context.Context, files []*file, p prefixes) (map[*file]beginning, error) {
	begun := map[*file]beginning{}
	return begun, parallel.InOrder(ctx, files, func(f *file) (b beginning, _ error) {
		object, err := r.openObject(ctx, f.Path, f.version)
		if err == nil {
			defer object.Close()
			b, err = r.begin(ctx, f, object, p)
		}
		if err != nil {
			f.fail(err)
			return beginning{}, nil
		}
		return b, nil
	}, func(f *file, b beginning) error {
		begun[f] = b
		return nil
	}, nil)
}

// queues lists deliveries by checksum, and by checksum and name. Those that were
// overwritten come first.
func (r *trail) queues(lost []*delivery) map[string][]*delivery {
	like := map[string][]*delivery{}
	for _, overwritten := range []bool{true, false} {
		for _, d := range lost {
			if named := d.Checksum + "/" + path.Base(d.File); overwritten == (r.listed[d.File] != nil) {
				like[d.Checksum], like[named] = append(like[d.Checksum], d), append(like[named], d)
			}
		}
	}
	return like
}
