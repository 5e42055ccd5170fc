package union

import (
	"context"

	"github.com/berthdata/berth/formats"
	"github.com/berthdata/berth/internal/runtime/parallel"
)

// A member is one file of the table. A bundle is a group of small members that one job reads into
// one batch, because a job and a batch for each small file would cost more than its rows do.
// These limits bound the size of a bundle's batch.
const (
	// smallFileBytes is the largest file that is bundled. It also limits a bundle of text files,
	// which ends once its files add up to this size.
	smallFileBytes       = 256 << 10
	maxTextBundleMembers = 128

	// A self-describing file stores its own types, as Parquet does. Only its footer tells how
	// large its decoded rows are. Such files are therefore opened ahead of their turn, and
	// are bundled by their decoded size.
	maxOpenedAhead         = 128
	maxOpenedBundleMembers = 32
	maxOpenedBundleBytes   = 16 << 20
	maxNullBytes           = 32 // the most memory that a NULL of a scalar type takes
)

// A memberQueue holds the members that a scan has not started yet, in order, and decides which
// of them are bundled. Only the cursor's Next uses it.
type memberQueue struct {
	table     *Table
	numFields int  // how many the scan asks for
	hasLimit  bool // the scan may stop early, so little should be read ahead

	opened   []*OpenMember // the front of the queue, opened ahead of its turn
	unopened []int         // the rest of the queue

	textBundleBytes    int64 // the target size of the next text bundle
	maxTextBundleBytes int64
}

func newMemberQueue(t *Table, req formats.Request, members []int) *memberQueue {
	q := &memberQueue{table: t, numFields: len(req.Fields), hasLimit: req.Limit > 0, unopened: members}
	bytesPerBatch := int64(formats.MaxBatchRows(q.numFields) * t.opener.rowBytes())
	q.maxTextBundleBytes = min(smallFileBytes, bytesPerBatch)
	q.textBundleBytes = q.maxTextBundleBytes
	if q.hasLimit {
		q.textBundleBytes = 1 // Start with one member, and let the bundles grow.
	}
	return q
}

func (q *memberQueue) isEmpty() bool { return len(q.opened) == 0 && len(q.unopened) == 0 }

// takeTextBundle takes the small uncompressed text members at the front of the queue, if there are any.
func (q *memberQueue) takeTextBundle() []int {
	if len(q.opened) > 0 {
		return nil
	}
	count, size := 0, int64(0)
	for count < min(len(q.unopened), maxTextBundleMembers) && size < q.textBundleBytes {
		member := q.table.in.Members[q.unopened[count]]
		fileSize := member.File.Size()
		if !member.Plain || fileSize > q.maxTextBundleBytes {
			break
		}
		size += fileSize
		count++
	}
	bundle := q.unopened[:count]
	q.unopened = q.unopened[count:]
	// Grow the next bundle by half. The extra byte lets a target of 1 grow too.
	q.textBundleBytes = min(q.textBundleBytes+q.textBundleBytes/2+1, q.maxTextBundleBytes)
	return bundle
}

// takeOpenedBundle takes as many self-describing members from the front of the queue as are sure
// to fit in one batch. That may be none.
func (q *memberQueue) takeOpenedBundle(ctx context.Context) []*OpenMember {
	if len(q.opened) == 0 && !q.hasLimit {
		q.openAhead(ctx)
	}
	count, bytesLeft := 0, int64(maxOpenedBundleBytes)
	for count < min(len(q.opened), maxOpenedBundleMembers) {
		file := q.opened[count].fileLayout
		nullColumns := int64(max(q.numFields-file.Schema.NumFields(), 0))
		bytesLeft -= file.MaxDecodedBytes + file.Rows*nullColumns*maxNullBytes
		isSizeUnknown := file.MaxDecodedBytes == 0
		if isSizeUnknown || bytesLeft < 0 {
			break
		}
		count++
	}
	bundle := q.opened[:count]
	q.opened = q.opened[count:]
	return bundle
}

// openAhead opens the small self-describing members at the front of the queue, on all cores.
func (q *memberQueue) openAhead(ctx context.Context) {
	count := 0
	for count < min(len(q.unopened), maxOpenedAhead) {
		member := q.table.in.Members[q.unopened[count]]
		if !q.table.sample.selfDescribing[member.Kind] || member.File.Size() > smallFileBytes {
			break
		}
		count++
	}
	if count < 2 { // A single member gains nothing from parallel opening or from a bundle.
		return
	}
	open := func(index int) (*OpenMember, error) { return q.table.OpenMember(ctx, index) }
	enqueue := func(_ int, member *OpenMember) error {
		q.opened = append(q.opened, member)
		q.unopened = q.unopened[1:]
		return nil
	}
	// A member that fails stays unopened. It fails again in its turn, after the rows before it.
	_ = parallel.InOrder(ctx, q.unopened[:count], open, enqueue, nil)
}

// takeOne takes the first member of a queue that is not empty, and opens it if need be.
func (q *memberQueue) takeOne(ctx context.Context) (*OpenMember, error) {
	if len(q.opened) > 0 {
		member := q.opened[0]
		q.opened = q.opened[1:]
		return member, nil
	}
	member, err := q.table.OpenMember(ctx, q.unopened[0])
	if err != nil {
		return nil, err
	}
	q.unopened = q.unopened[1:]
	return member, nil
}
