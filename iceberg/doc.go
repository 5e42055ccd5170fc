// Package iceberg reads and changes Apache Iceberg tables that are stored in a folder, with no
// catalog service. It reads format versions 1 to 3, and writes version 2. Programs use it through
// package local, which publishes the files that this package stages.
//
// Names follow the Iceberg table specification. A table is a tree of immutable files:
//
//	metadata/vN.metadata.json    schemas, partition specs, properties and snapshots
//	  manifest list (Avro)       one for each snapshot
//	    manifest (Avro)          file paths, partition values and column metrics
//	      data or delete file    Parquet, or Puffin for a deletion vector
//
// # Reading
//
// [Format.Open] finds the current metadata file and pins one snapshot. For each scan, a scanPlanner
// skips the manifests and data files that cannot match the filter, and pairs every remaining file
// with its delete files. A dataReader then reads each file, finds its columns by field ID, and
// leaves out the deleted rows.
//
// # Writing
//
// Each change runs in a transaction, which hands new files to a [formats.Stage]: data files from a
// dataWriter, manifests from a snapshotProducer, and finally the next metadata file. The caller
// syncs and publishes them, and the commit happens when that last file appears. Deletes and
// updates are copy-on-write, so this package never writes a delete file.
//
// Metadata is edited as raw JSON, so keys that this package does not know survive a commit. Every
// commit also repairs what would keep Iceberg's Java library from loading the table.
//
// # Use of iceberg-go
//
// Types, schemas, partition fields, transforms, literals, name mappings, the manifest reader, and
// the manifest list reader and writer come from the root package of github.com/apache/iceberg-go,
// which is imported as ice. Its table and catalog packages must not be imported, because they add
// about 100 ms to the start of every program. Wherever this package does something that iceberg-go
// also offers, a comment gives the reason, and a test in library_test.go checks that it still holds.
//
// Importing iceberg-go registers the extension types geoarrow.wkb, geoarrow.point and
// geoarrow.polygon with arrow-go, for the whole process. Berth's Parquet reader ignores them.
package iceberg
