package vfs

import (
	"errors"
	"os"

	"golang.org/x/sys/unix"
)

const (
	setLock = unix.F_OFD_SETLK

	// noAccessTime saves a write of the inode. Only the file's owner may ask for it.
	noAccessTime = unix.O_NOATIME
)

// statAt describes name in the directory fd. If name is empty, it describes fd itself.
func statAt(fd int, name string) (Info, error) {
	var st unix.Statx_t
	err := retryOnEINTR(func() error {
		return unix.Statx(fd, name, unix.AT_SYMLINK_NOFOLLOW|unix.AT_EMPTY_PATH, unix.STATX_BASIC_STATS|unix.STATX_BTIME, &st)
	})
	if err != nil {
		return Info{}, err
	}
	nanos := func(t unix.StatxTimestamp) int64 { return t.Sec*1e9 + int64(t.Nsec) }
	return Info{
		Device: unix.Mkdev(st.Dev_major, st.Dev_minor), Inode: st.Ino, Size: int64(st.Size),
		Modified: nanos(st.Mtime), Changed: nanos(st.Ctime), Born: nanos(st.Btime), Mode: fileMode(st.Mode),
		Owner: st.Uid, Group: st.Gid,
	}, nil
}

func renameAt(fromDir int, from string, toDir int, to string, mode RenameMode) error {
	flags := [...]uint{NoReplace: unix.RENAME_NOREPLACE, Exchange: unix.RENAME_EXCHANGE}[mode]
	err := retryOnEINTR(func() error { return unix.Renameat2(fromDir, from, toDir, to, flags) })
	if errors.Is(err, unix.EINVAL) { // The file system does not know the flag.
		return errors.ErrUnsupported
	}
	return err
}

// startWriteBack asks the kernel to start writing a range to disk. It does not wait, so any
// failure is left for Sync to report.
func startWriteBack(f *os.File, offset, n int64) {
	_ = unix.SyncFileRange(int(f.Fd()), offset, n, unix.SYNC_FILE_RANGE_WRITE)
}
