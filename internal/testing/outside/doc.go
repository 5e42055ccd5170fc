// Package outside proves that Berth can be extended from another module. Its test builds the
// module in testdata/module, which can import only Berth's public packages. That module has two
// file formats, a table format, a connector with an effect, and a berth command that knows them all.
package outside
