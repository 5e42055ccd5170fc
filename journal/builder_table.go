package journal

import (
	"cmp"
	"context"
	"strconv"
	"sync"

	"github.com/berthdata/berth/connector"
	"github.com/berthdata/berth/effects"
	"github.com/berthdata/berth/internal/runtime/fault"
)

// A tableBuilder collects the files of a commit or a group, from any number of goroutines. Each of
// those files is called a part.
type tableBuilder struct {
	mu        sync.Mutex // guards all fields, and the paths and directory of plan
	plan      *PlanBuilder
	item      *item
	partCount int
	files     map[string]bool // the paths of the parts
	dirs      map[string]bool // the directories above them
}

// addTable adds a commit or a group on the directory planItem.Path, which need not exist.
func (b *PlanBuilder) addTable(ctx context.Context, planItem *effects.Item) (*tableBuilder, error) {
	it, err := b.addItem(ctx, planItem)
	if err != nil {
		return nil, err
	}
	dir, err := b.paths.resolveTableDir(planItem.Path)
	if err != nil {
		return nil, err
	}
	it.Table = &tableChange{Dir: storedPath(dir)}
	if dir != planItem.Path {
		it.RequestedFrom = storedPath(planItem.Path)
	}
	planItem.Path = dir
	planItem.Preview = cmp.Or(planItem.Preview, effects.Targeted)
	return &tableBuilder{plan: b, item: it, files: map[string]bool{}, dirs: map[string]bool{}}, b.createPlanDir()
}

// newPart returns a new file of the table, with its own name in the plan's directory. It calls setPath, under the
// mutex, to set the file's From or To. That path must be in the table's directory.
func (t *tableBuilder) newPart(setPath func(*item) error) (*item, error) {
	t.mu.Lock()
	defer t.mu.Unlock()
	t.partCount++
	id := strconv.Itoa(t.partCount)
	part := &item{ID: id, slot: partSlot(t.item.slot, id)}
	if err := setPath(part); err != nil {
		return nil, err
	}
	if dir := string(t.item.Table.Dir); !isBelow(part.userPath(), dir) {
		return nil, connector.Errorf(connector.ErrInvalid, "%q is not in the table's folder %q", part.userPath(), dir)
	}
	return part, nil
}

// appendPart appends part to list. It refuses a path that is equal to another part's path,
// or is above or below such a path.
func (t *tableBuilder) appendPart(list *[]*item, part *item) error {
	t.mu.Lock()
	defer t.mu.Unlock()
	name := part.userPath()
	collides := t.files[name] || t.dirs[name]
	for dir := range ancestors(name) {
		collides = collides || t.files[dir]
		t.dirs[dir] = true
	}
	if collides {
		return errItemsCollide(t.item.ID, t.item.ID, name)
	}
	t.files[name] = true
	*list = append(*list, part)
	return nil
}

// callSafely calls the caller's function, and turns a panic into an error.
func callSafely[T CommitBuilder | GroupBuilder | TransactionBuilder](build func(*T) error, builder *T) (err error) {
	defer fault.Recover(connector.ErrInvalid, &err)
	return build(builder)
}
