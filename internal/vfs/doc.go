// Package vfs is the file system interface through which Berth reaches a root on the local disk.
//
// It exists for two reasons. An [FS] confines every path to its root, even through symbolic
// links. And tests can put a simulated disk behind it, package vfstest, which fails or loses
// power at any operation. Package crashtest uses that to check crash safety.
//
// [Open] returns the real implementation. It builds on os.Root, and adds what the journal needs
// from Linux and macOS: renames that exchange two files or refuse to replace one, birth times,
// and byte-range locks that belong to an open file. On other systems files can be read and
// written, but there are no exclusive locks, so effects are refused.
package vfs
