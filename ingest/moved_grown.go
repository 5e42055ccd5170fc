package ingest

import (
	"context"
	"path"
	"slices"

	"github.com/berthdata/berth/internal/runtime/parallel"
)

// byBeginning knows a file that has also grown, or was copied or compressed, as logs
// are when they rotate: it begins with a delivery that is no longer at its own path.
func (r *trail) byBeginning(ctx context.Context) error {
	lost, err := r.dropGrownInPlace(ctx, r.lost(ctx))
	if err != nil || len(lost) == 0 {
		return err
	}
	r.releaseCopies(lost)
	files := slices.DeleteFunc(slices.Clone(r.files), func(f *file) bool { return r.taken[f] || f.Status != "" })
	wanted := prefixesOf(lost)
	files = slices.DeleteFunc(files, func(f *file) bool { return len(lost) == 1 && f.earlier == lost[0] && f.fingerprint != nil })
	if err := r.scanAll(ctx, files, func(*file) prefixes { return wanted }); err != nil {
		return err
	}
	like := r.queues(lost)
	for _, f := range files {
		if err := r.offer(f, like); err != nil {
			return err
		}
	}
	r.preferOriginals(lost)
	r.await(lost)
	return nil
}

// preferOriginals gives a renamed copy the delivery of its original, if that is lost and had the same content.
func (r *trail) preferOriginals(lost []*delivery) {
	for _, record := range r.strays {
		if !record.isCopy() || r.found[record] == nil {
			continue
		}
		i := slices.IndexFunc(lost, func(d *delivery) bool { return r.found[d] == nil && d.hasCopy(record) && d.content == record.content })
		if i >= 0 {
			r.found[lost[i]] = r.found[record]
			delete(r.found, record)
		}
	}
}

// releaseCopies lets the unchanged copies of lost deliveries adopt them.
func (r *trail) releaseCopies(lost []*delivery) {
	for _, f := range r.files {
		if f.earlier.isCopy() && f.earlier.is(f) && slices.ContainsFunc(lost, func(d *delivery) bool { return d.hasCopy(f.earlier) }) {
			r.taken[f] = false
		}
	}
}

// dropGrownInPlace returns the deliveries that are not at the start of the file at their own
// path. Looking there first keeps the work linear: the search among all files costs a
// checksum for each pair of a file and a shorter delivery.
func (r *trail) dropGrownInPlace(ctx context.Context, lost []*delivery) ([]*delivery, error) {
	var files []*file
	for _, d := range lost {
		if f := r.listed[d.File]; f != nil && !r.taken[f] && f.Status == "" && !d.isCopy() { // A copy that grew may have all of its original.
			files = append(files, f)
		}
	}
	if err := r.scanAll(ctx, files, func(f *file) prefixes { return prefixesOf(f.earlier.chain()) }); err != nil {
		return nil, err
	}
	return slices.DeleteFunc(lost, func(d *delivery) bool {
		f := r.listed[d.File]
		if f == nil || d.isCopy() {
			return false
		} else if f.Status == Waiting && r.isStillInPlace(ctx, d) { // It is being written, and must not lose its delivery to a copy.
			return true
		} else if !f.fingerprint.beginsWith(d) {
			return false
		}
		r.taken[f], f.scannedFor = true, d
		return true
	}), nil
}

// isStillInPlace reports whether the file at the path of a delivery begins with it.
func (r *trail) isStillInPlace(ctx context.Context, d *delivery) bool {
	f := r.listed[d.File]
	if f == nil {
		return false
	}
	found, _, _ := r.peek(ctx, f, prefixesOf([]*delivery{d}))
	return found.beginsWith(d)
}

// offer lets a file adopt a delivery with which it begins: the longest, and of equals one with its name.
func (r *trail) offer(f *file, like map[string][]*delivery) error {
	if f.fingerprint == nil {
		return nil
	}
	for _, prefix := range slices.Backward(f.fingerprint.prefixes) {
		for _, key := range []string{prefix.Checksum + "/" + path.Base(f.Path), prefix.Checksum} {
			for len(like[key]) > 0 && r.found[like[key][0]] != nil {
				like[key] = like[key][1:]
			}
			if r.taken[f] || len(like[key]) == 0 {
				continue
			} else if err := r.adopt(like[key][0], f); err != nil {
				return err
			}
		}
	}
	return nil
}

// scanAll looks for prefixes in files, and fails the files that it cannot read.
func (r *trail) scanAll(ctx context.Context, files []*file, wanted func(*file) prefixes) error {
	return parallel.InOrder(ctx, files, func(f *file) (struct{}, error) {
		object, err := r.openObject(ctx, f.Path, f.version)
		if err == nil {
			defer object.Close()
			err = r.scan(ctx, f, object, wanted(f))
		}
		if err != nil {
			f.fail(err)
		}
		return struct{}{}, nil
	}, nil, nil)
}

// queues lists deliveries by checksum, and by checksum and name. Those that were
// overwritten come first, and copies last.
func (r *trail) queues(lost []*delivery) map[string][]*delivery {
	like := map[string][]*delivery{}
	for _, overwritten := range []bool{true, false} {
		for _, d := range lost {
			if named := d.content.Checksum + "/" + path.Base(d.File); overwritten == (r.listed[d.File] != nil) {
				like[d.content.Checksum], like[named] = append(like[d.content.Checksum], d), append(like[named], d)
			}
		}
	}
	for key, queue := range like {
		originals := slices.DeleteFunc(slices.Clone(queue), (*delivery).isCopy)
		like[key] = append(originals, slices.DeleteFunc(queue, func(d *delivery) bool { return !d.isCopy() })...)
	}
	return like
}
