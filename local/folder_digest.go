package local

import (
	"crypto/sha256"
	"encoding/binary"
	"encoding/hex"
	"slices"

	"github.com/berthdata/berth/local/internal/disk"
)

// membersDigest identifies the members of a folder table by their paths, sizes and modification times.
// Unlike the table's version, it is the same again once an undo has put the earlier members back.
func membersDigest(members []*disk.Member) string {
	entries := make([]string, len(members))
	for i, member := range members {
		entry := append([]byte(member.Resolved), 0) // No path contains NUL, so it marks where the path ends.
		entry = binary.LittleEndian.AppendUint64(entry, uint64(member.Info.Size))
		entries[i] = string(binary.LittleEndian.AppendUint64(entry, uint64(member.Info.Modified)))
	}
	slices.Sort(entries)
	sum := sha256.New()
	for _, entry := range slices.Compact(entries) { // A member may be a symbolic link to another.
		sum.Write([]byte(entry))
	}
	const digestBytes = 16 // 128 bits are enough to tell the states of a folder apart
	return hex.EncodeToString(sum.Sum(nil)[:digestBytes])
}
