// Package predicate evaluates a connector.Filter over Arrow batches, and over the statistics of the
// parts of a file, such as row groups, so that those which cannot match are skipped.
//
// [Bind] turns a filter into a tree of nodes. It pushes each NOT down to the tests of single columns.
// After that, a node only has to say where it is true, and SQL's third truth value needs no storage.
//
// A test does not work on the values themselves. Each column type has an ordering, which maps its
// values to int64 or string keys that sort in the same way. A literal is mapped to the nearest key,
// together with the side on which it lies, so that a comparison such as id > 2.5 stays exact.
package predicate
