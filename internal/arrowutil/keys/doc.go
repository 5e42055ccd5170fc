// Package keys works with the keys of a table's rows.
//
// A [Set] holds keys in little memory. It refuses repeated keys, and finds the row that has a given key.
// Ascending integers are stored as runs of consecutive values. Any other key is encoded as bytes and
// stored in a hash table.
//
// A [FilterBuilder] turns the values of a key column into a filter, with which a reader can skip the data
// that has none of those keys.
package keys
