// Package disk is the [connector.Store] of a local folder. It confines paths to the root,
// pins files and listings, and never writes.
//
// A connection has one [Disk], and each of its Runs has a [Store]. A Store lists each
// directory once, so every listing in a Run agrees with the others.
//
// To pin a file is to make sure that every read gives the content that the file had at that
// moment, or else fails with [connector.ErrChanged]. Nothing is locked or copied on disk.
// There are three ways to pin, from the strongest to the cheapest:
//
//   - A small file is read into memory. It then survives any change.
//   - A larger file is kept open. It survives being replaced, renamed or deleted, but not
//     being written in place.
//   - Once the budgets for memory and descriptors are spent, a file is opened again for each
//     read. It survives no change.
//
// The last two detect a write by the file's timestamps. Those advance in ticks, so a second
// write within one tick would not show. Pinning a file that was just written therefore waits
// until that tick is over.
//
// [Store.Pin] pins one file as an [Object]. [Store.PinFileSet] pins all the files of a
// folder or a glob, which [Disk.ListFileSet] has listed.
package disk
