package vfs

import (
	"crypto/sha256"
	"encoding/binary"
	"encoding/hex"
)

// A version is a string that identifies one state of a file. Its prefix tells how it was computed.
const (
	StatPrefix     = "stat:"
	IdentityPrefix = "file:"
	ChecksumPrefix = "sha256:"
)

// StatVersion is a hash of the size and modification time. It stays the same when the file is moved.
func (i Info) StatVersion() string {
	return digest(StatPrefix, uint64(i.Size), uint64(i.Modified))
}

// IdentityVersion is like StatVersion, and also covers the inode number and the ctime. So it
// differs for another file, and after a write that restored the modification time.
func (i Info) IdentityVersion() string {
	return digest(IdentityPrefix, uint64(i.Size), uint64(i.Modified), i.Inode, uint64(i.Changed))
}

// ChecksumVersion is the version of content with this SHA-256 sum.
func ChecksumVersion(sum []byte) string { return ChecksumPrefix + hex.EncodeToString(sum) }

func digest(prefix string, words ...uint64) string {
	var scratch [32]byte
	b := scratch[:0]
	for _, w := range words {
		b = binary.LittleEndian.AppendUint64(b, w)
	}
	sum := sha256.Sum256(b)
	const sumBytes = 12 // 96 bits are enough to tell the states of a file apart
	version := append(scratch[:0], prefix...)
	version = hex.AppendEncode(version, sum[:sumBytes])
	return string(version)
}
