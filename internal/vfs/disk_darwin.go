package vfs

import (
	"os"

	"golang.org/x/sys/unix"
)

const (
	setLock      = 90 // F_OFD_SETLK of <sys/fcntl.h>
	noAccessTime = 0
)

// statAt describes name in the directory fd. If name is empty, it describes fd itself.
func statAt(fd int, name string) (Info, error) {
	var st unix.Stat_t
	err := retryOnEINTR(func() error {
		if name == "" {
			return unix.Fstat(fd, &st)
		}
		return unix.Fstatat(fd, name, &st, unix.AT_SYMLINK_NOFOLLOW)
	})
	if err != nil {
		return Info{}, err
	}
	return Info{
		Device: uint64(st.Dev), Inode: st.Ino, Size: st.Size,
		Modified: st.Mtim.Nano(), Changed: st.Ctim.Nano(), Born: st.Btim.Nano(), Mode: fileMode(st.Mode),
		Owner: st.Uid, Group: st.Gid,
	}, nil
}

func renameAt(fromDir int, from string, toDir int, to string, mode RenameMode) error {
	flags := [...]uint32{NoReplace: unix.RENAME_EXCL, Exchange: unix.RENAME_SWAP}[mode]
	return retryOnEINTR(func() error { return unix.RenameatxNp(fromDir, from, toDir, to, flags) })
}

func startWriteBack(*os.File, int64, int64) {}
