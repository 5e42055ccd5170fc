// Package rowedit works out which rows of a table an effect changes. It knows about
// columns, keys and filters, and nothing about where a table is stored or how a change
// is committed. Package local gives its results to the writer of a file, a folder or a
// snapshot.
//
// Its callers must have checked each effect with [effects.Validate].
//
// A [Schema] holds the columns and the key of an existing table. Binding an append, an upsert,
// an update or a delete to a Schema checks the effect and gives a [Change]. The writer turns
// the Change into one [formats.Edit] for each file that it rewrites, and afterwards calls
// [Change.CheckKeys]. For a delete, a [Coverage] reports the parts of a file that the search
// cannot reach. For an update of a folder's partition columns, a [Move] gives the rows that
// belong in other files, as records of text if their files have those.
//
// A [Merge] does the same job for an [effects.ReplaceRows], which inserts, updates and
// deletes in one commit of a [formats.Merger].
//
// New rows are streamed wherever that is possible, so that only their keys stay in
// memory. This is why keys are checked against the table after the rows are written.
// Nothing is lost by that order, because a preview that fails is abandoned.
package rowedit
