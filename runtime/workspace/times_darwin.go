package workspace

import (
	"io/fs"
	"syscall"
	"time"
)

// changeTime returns a file's ctime, which is when its content or its metadata last changed.
func changeTime(info fs.FileInfo) time.Time {
	return time.Unix(info.Sys().(*syscall.Stat_t).Ctimespec.Unix())
}

func accessTime(info fs.FileInfo) time.Time {
	return time.Unix(info.Sys().(*syscall.Stat_t).Atimespec.Unix())
}
