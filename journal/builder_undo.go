package journal

import (
	"cmp"
	"context"
	"slices"
	"strconv"
	"strings"

	"github.com/berthdata/berth/connector"
	"github.com/berthdata/berth/effects"
	"github.com/berthdata/berth/internal/vfs"
)

// UndoOptions are the parts of an undo that only the caller can do. The zero value undoes plans that have no commit.
type UndoOptions struct {
	// Table, if set, is called for each directory that the plan has changed by commits or by a group. It
	// must fail with connector.ErrConflict if the table has changed since.
	//
	// For commits, it must add one step that reverses them, with a method of the [PlanBuilder]. For a group, it
	// must either call [UndoneTable.RestoreFiles], or add a step that removes the table's files. The journal
	// then restores what the group has displaced, and reverses its changes to any other files in the directory.
	Table func(context.Context, *UndoneTable) error

	// MarkEdited, if set, converts the metadata for a restored file that [Journal.MetadataForFile]
	// reported as edited. The file is about to be published with that metadata, and so will no longer be reported so.
	MarkEdited func(data []byte) ([]byte, error)
}

// An UndoneTable is what one item of an undone plan has done in one directory.
type UndoneTable struct {
	// Step describes the reversal. Its Path is the directory. The journal has filled in what it knows.
	Step *effects.Item

	// Commits are the commits, oldest first. If there are none, the change was a group.
	Commits []UndoneCommit

	// Bases has the [GroupBuilder.Basis] of each group.
	Bases [][]byte

	// Before returns the root as it will be once the undo has restored all of the plan's files.
	Before func() *Projection

	// Written returns the root with only those files in the directory that a group has put there, and
	// that are still unchanged. It is nil for commits.
	Written func() (*Projection, error)

	restore func(bases [][]byte) error
}

// An UndoneCommit is what was recorded of a commit.
type UndoneCommit struct {
	Basis []byte // see [CommitBuilder.Basis]
	Saved []byte // see [CommitBuilder.SaveForUndo]
}

// RestoreFiles adds the step that puts a group's members back as they were. Apply passes each of bases to
// [Options.CheckGroup].
func (t *UndoneTable) RestoreFiles(bases ...[]byte) error { return t.restore(bases) }

// SaveForUndo stores data in the commit's record, for [UndoOptions.Table]. Unlike the Basis, it may hold
// values from the table, because a purge erases it.
func (c *CommitBuilder) SaveForUndo(data []byte) {
	c.table.mu.Lock()
	defer c.table.mu.Unlock()
	c.table.item.Table.Saved = data
}

// Undo adds a transaction that reverses the applied items of the plan planItem.Undoes that are not undone yet. It restores the files
// that they replaced, removed or moved, with their table metadata, and removes those that they created. It fails
// with connector.ErrConflict if any of those has changed since, and so does Apply.
//
// Unless the plan has only commits, it must have been applied less than [Options.Undo] ago. The new plan expires
// when that time is up.
func (b *PlanBuilder) Undo(ctx context.Context, planItem *effects.Item, opts UndoOptions) error {
	plan, err := b.root.undoLoader.loadForUndo(ctx, planItem.Undoes)
	if err != nil {
		return err
	}
	items, err := b.root.marks.itemsToUndo(plan)
	if err != nil {
		return err
	}
	if skipped := len(inState(plan.Items, applied)) - len(items); skipped > 0 {
		planItem.Notes = append(planItem.Notes, "items that an earlier undo has reversed, and that are left out: "+strconv.Itoa(skipped))
	}
	planItem.Kind = effects.Undo{}.Kind()
	err = b.Transaction(ctx, planItem, func(tx *TransactionBuilder) error {
		u := &undoBuilder{builder: b, tx: tx, opts: opts, plan: plan, items: items, files: newFileReverser(b, tx, plan, opts)}
		for _, it := range items {
			if err := u.reverseItem(ctx, it); err != nil {
				return err
			}
		}
		b.record.Undo.noteReversed(planItem.ID, items)
		return u.removeCreatedDirs()
	})
	if err != nil || !slices.ContainsFunc(items, (*item).changesFiles) || b.record.Expires.Before(plan.Undo.Until) {
		return err
	}
	b.record.Expires = plan.Undo.Until
	return deadlines{b.root.disk}.add(b.record.ID, b.record.Expires)
}

// An undoBuilder divides the items of an undone plan into the steps of the undo: one for each table's
// directory, and one for each other file.
type undoBuilder struct {
	builder *PlanBuilder
	tx      *TransactionBuilder
	opts    UndoOptions
	plan    keptPlan
	items   []*item // those of plan that are reversed
	files   *fileReverser

	before *Projection // nil until it is needed
}

func (u *undoBuilder) reverseItem(ctx context.Context, it *item) error {
	steps := newStepDescriber(u.plan.record, it)
	groups, commits := map[string][]*item{}, map[string][]*item{}
	var dirs []string
	for _, table := range it.tables() {
		dir := string(table.Table.Dir)
		if !slices.Contains(dirs, dir) {
			dirs = append(dirs, dir)
		}
		if table.isCommit() && table.To != "" {
			commits[dir] = append(commits[dir], table)
		} else {
			groups[dir] = append(groups[dir], table)
		}
	}
	members := map[string][]*item{} // by the directory of their group, or by "" if they have none
	for _, change := range it.fileChanges() {
		dir := ""
		for ancestor := range ancestors(change.userPath()) {
			if groups[ancestor] != nil {
				dir = ancestor
				break
			}
		}
		members[dir] = append(members[dir], change)
	}

	for _, dir := range dirs {
		if len(commits[dir]) > 0 {
			if err := u.reverseCommits(ctx, steps.describe(dir), commits[dir]); err != nil {
				return err
			}
		}
		if len(members[dir]) > 0 {
			if err := u.reverseGroups(ctx, steps.describe(dir), groups[dir], members[dir]); err != nil {
				return err
			}
		}
	}
	for _, change := range members[""] {
		if err := u.reverseFile(ctx, steps, change); err != nil {
			return err
		}
	}
	return nil
}

func (u *undoBuilder) reverseCommits(ctx context.Context, step *effects.Item, commits []*item) error {
	errCannot := connector.Errorf(connector.ErrUnsupported, "it has committed to %q, and only the table's format can reverse that", step.Path)
	if u.opts.Table == nil {
		return errCannot
	}
	table := &UndoneTable{Step: step, Before: u.projectBefore, restore: func([][]byte) error { return errCannot }}
	for _, commit := range commits {
		table.Commits = append(table.Commits, UndoneCommit{Basis: commit.Table.Basis, Saved: commit.Table.Saved})
	}
	if err := u.opts.Table(ctx, table); err != nil {
		return err
	}
	return u.endCallersStep(ctx, step, commits)
}

func (u *undoBuilder) reverseGroups(ctx context.Context, step *effects.Item, groups, members []*item) error {
	restored := false
	table := &UndoneTable{Step: step, Before: u.projectBefore}
	table.Written = func() (*Projection, error) { return u.projectWritten(string(groups[0].Table.Dir), members) }
	table.restore = func(bases [][]byte) error {
		restored = true
		return u.restoreMembers(ctx, step, groups[0], members, bases)
	}
	if u.opts.Table == nil {
		return table.RestoreFiles()
	}
	for _, group := range groups {
		if group.isGroup() && group.Table.Basis != nil {
			table.Bases = append(table.Bases, group.Table.Basis)
		}
	}
	if err := u.opts.Table(ctx, table); err != nil || restored {
		return err
	}
	if err := u.endCallersStep(ctx, step, members); err != nil {
		return err
	}
	var remaining []*item
	for _, member := range members {
		switch displaced := member.displacedFile(); {
		case u.tx.files.byPath[member.userPath()] == nil: // The caller's step has left this path alone.
			remaining = append(remaining, member)
		case displaced != nil: // To the undo, this member is now the same as a removal of the file that it has displaced.
			remaining = append(remaining, &item{From: storedPath(member.userPath()), File: displaced, slot: member.slot})
		}
	}
	if len(remaining) == 0 {
		return nil
	}
	second := &effects.Item{Kind: restoreTableKind, Preview: effects.Targeted, Table: step.Table, Path: step.Path, Format: step.Format}
	return u.restoreMembers(ctx, second, groups[0], remaining, nil)
}

// endCallersStep ends the step that the caller has added to reverse some changes. That step publishes the
// declarations from before those changes.
func (u *undoBuilder) endCallersStep(ctx context.Context, step *effects.Item, changes []*item) error {
	if u.tx.lastStep == nil {
		return connector.Errorf(connector.ErrInvalid, "no step was added to reverse the change to %q", step.Path)
	}
	var declarations []Metadata
	for _, change := range changes {
		earlier, err := u.files.earlierDeclarations(change)
		if err != nil {
			return err
		}
		declarations = append(declarations, earlier...)
	}
	if err := u.builder.SetMetadata(declarations); err != nil {
		return err
	}
	return u.tx.EndStep(ctx)
}

// restoreMembers adds the step that reverses the members of the groups on one directory.
func (u *undoBuilder) restoreMembers(ctx context.Context, step *effects.Item, group *item, members []*item, bases [][]byte) error {
	added, err := u.builder.addItem(ctx, step)
	if err != nil {
		return err
	}
	for _, member := range members {
		reversals, err := u.files.reverse(ctx, member)
		if err != nil {
			return err
		}
		for _, reversal := range reversals {
			describeMember(step, reversal)
		}
	}
	if len(bases) == 0 { // The directory is still locked as a whole.
		bases = [][]byte{nil}
	}
	for _, basis := range bases {
		condition := &tableChange{Dir: group.Table.Dir, IsGroup: true, Basis: basis}
		u.tx.addCondition(&item{Step: u.tx.stepName(added.ID), RequestedFrom: group.RequestedFrom, Table: condition, slot: u.tx.newSlot()})
	}
	return nil
}

func (u *undoBuilder) reverseFile(ctx context.Context, steps stepDescriber, change *item) error {
	if err := u.builder.unfinished.recoverOverlapping(ctx, change.filePaths()...); err != nil {
		return err
	}
	reversals, err := u.files.reverse(ctx, change)
	if err != nil {
		return err
	}
	for _, reversal := range reversals {
		step := steps.describe(reversal.userPath())
		describeFile(step, reversal)
		if _, err := u.builder.addItem(ctx, step); err != nil {
			return err
		}
	}
	return nil
}

func (u *undoBuilder) projectBefore() *Projection {
	if u.before != nil {
		return u.before
	}
	u.before = u.builder.root.newProjection()
	for _, it := range u.items {
		for _, change := range it.fileChanges() {
			for _, reversal := range u.files.links.reversalsOf(change) {
				u.before.showFile(reversal, cmp.Or(reversal.currentSource(), u.plan.slotOf(change)))
			}
		}
	}
	return u.before
}

func (u *undoBuilder) projectWritten(dir string, members []*item) (*Projection, error) {
	written := map[string]*fileState{}
	for _, member := range members {
		written[string(member.To)] = member.File
	}
	p := u.builder.root.newProjection()
	return p, u.builder.batched.disk.walkFiles(dir, func(name string, info vfs.Info) {
		if written[name] == nil || !written[name].looksUnchanged(info) {
			p.showFile(&item{From: storedPath(name), File: newFileState(info, "")}, "")
		}
	})
}

// removeCreatedDirs makes the undo remove each directory that the undone plan created, if the steps leave it empty.
func (u *undoBuilder) removeCreatedDirs() error {
	gone := map[string]bool{}
	for _, change := range u.tx.files.paths {
		gone[string(change.path)] = change.after.file == nil
	}
	for _, table := range u.tx.tables {
		for _, dir := range table.Table.EmptiedDirs {
			gone[string(dir)] = true
		}
	}
	var emptied []storedPath
	for _, dir := range mergeEmptiedDirs(u.plan.Undo.CreatedDirs, nil) {
		entries, err := u.builder.batched.disk.ReadDir(string(dir))
		if err != nil || gone[string(dir)] { // A directory that cannot be listed stays.
			continue
		}
		remains := false
		for _, e := range entries {
			remains = remains || !gone[string(dir)+"/"+e.Name]
		}
		if !remains {
			gone[string(dir)], emptied = true, append(emptied, dir)
		}
	}
	// Each outermost directory is locked as a table is, so that no other Apply loses a directory that it is about to use.
	var outermost *tableChange
	for _, dir := range slices.SortedFunc(slices.Values(emptied), parentsFirst) {
		if outermost == nil || !isBelow(string(dir), string(outermost.Dir)) {
			outermost = &tableChange{Dir: dir, IsGroup: true}
			u.tx.tables = append(u.tx.tables, &item{Table: outermost, slot: u.tx.newSlot()})
		}
		outermost.EmptiedDirs = slices.Insert(outermost.EmptiedDirs, 0, dir)
	}
	return nil
}

// parentsFirst orders directories so that all that is below one comes straight after it.
func parentsFirst(a, b storedPath) int { return strings.Compare(string(a)+"/", string(b)+"/") }
