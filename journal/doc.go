// Package journal changes the files under one directory, the root, so that each change
// happens exactly once or not at all, even across a crash or a power cut. Afterwards it can
// tell which, unless the files no longer show it, as when another writer has changed them. It knows
// no file format. Package local is built on it, and [Open] makes it available to any other program.
//
// # Using it
//
// A [PlanBuilder] builds a plan out of items. An item is one of these:
//
//   - a put, a removal or a move of one file;
//   - a commit, which adds files to a table's directory and takes effect when one of them,
//     the commit file, gets its name, as in Iceberg;
//   - a group, which puts and removes several files of one directory, all or none;
//   - a transaction, whose steps are any of the above, and happen all or none.
//
// Building a plan is called Preview. It stages the new files under .berth/ in the root, and
// notes the identity and checksum of each file that the plan would replace or remove.
// [Journal.Apply] carries the plan out, in this process or another. After a crash,
// [Journal.Reconcile] finds out what became of it. A program that reads several files uses
// [Journal.View] or a [Reader] to see all of a transaction or none.
//
// # The commit protocol
//
// Each item has a slot, a file name in the plan's private directory. The slot holds the staged
// file at first. A put is published by one rename. If the destination exists, that rename exchanges
// it with the slot, which then holds the displaced file. A commit, a transaction and a move that
// overwrites take several renames. None of the user's files is deleted before the outcome is durable.
//
// A group is a transaction of one directory, and both are published in the same way. Their steps are
// reduced to one change for each path (netChange), which a manifest lists. One rename commits them,
// and the other files are then rolled forward. Meanwhile a [Projection] shows those files under their new names.
//
// Apply locks the plan's paths, and then:
//
//  1. checks that the files are as Preview saw them (checker);
//  2. fsyncs the plan's record, with each item marked as intended (protocol);
//  3. publishes each item, and checks that it displaced the expected file (publisher);
//  4. fsyncs the directories, and then the record with the outcomes (protocol);
//  5. removes the displaced files (cleaner).
//
// After a crash, an item that is still marked as intended is decided by looking at where its
// file is now (inspector). Steps 4 and 5 then run as usual.
//
// # The other parts
//
// The locks type keeps writers and readers apart. These types keep the journal's state on disk:
//
//   - planStore has the records of plans, and textStore their texts;
//   - logStore has the records of discarded plans;
//   - metadataStore has the table metadata that is published together with a file;
//   - undoWindowStore has the displaced files that an undo needs, and deadlines the times when they go;
//   - undoMarkStore says which items are undone.
//
// These types do the work around the commit protocol:
//
//   - reconciler recovers interrupted plans, and reports their outcomes;
//   - discarder ends a plan, and orphanRemover removes its directory once its record is gone;
//   - sweeper removes expired plans, abandoned previews and the files of closed undo windows;
//   - staleSweeper fails the waiting items that can never be applied;
//   - undoLoader finds the plan to undo at Preview, and undoPreparer opens the undo window at Apply.
//
// docs/journal.md describes the protocol in full, the format of .berth/, and what the journal
// assumes of a file system.
package journal
