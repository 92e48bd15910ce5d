package tree

import (
	"bytes"
	"math"
	"os"
	"strconv"

	"golang.org/x/sys/unix"
)

// A Mark identifies a tree's processes even after its supervisor was killed.
// It is stored as a process's hard RLIMIT_LOCKS. That limit suits the purpose, because Linux does not enforce it, every
// descendant inherits it, and only a privileged process can raise it. Zero means that there is no mark.
type Mark uint64

// markCount is how many marks there are. They lie just below the process's own limit, so that a muster which runs under
// muster can mark its own children.
const markCount = 1 << 48

// NewMark makes a mark from a random number. It is zero if the system has set
// the limit so low that marks could collide.
func NewMark(random uint64) Mark {
	own := min(ownLimit(), math.MaxInt64)
	if own < 2*markCount {
		return 0
	}
	return Mark(own - 1 - random%markCount)
}

// Apply marks this process and all that it starts.
func (m Mark) Apply() error {
	if m == 0 {
		return nil
	}
	return unix.Setrlimit(unix.RLIMIT_LOCKS, &unix.Rlimit{Cur: uint64(m), Max: uint64(m)})
}

// Marked reports whether a process has a mark that this process does not have. It is also true if the process has
// gone.
func Marked(pid int) bool {
	limit, ok := limitOf(pid)
	return !ok || limit < ownLimit()
}

// IsOn reports whether a process has the mark.
func (m Mark) IsOn(pid int) bool {
	if m == 0 {
		return false
	}
	limit, _ := limitOf(pid)
	return Mark(limit) == m
}

func ownLimit() uint64 {
	var limit unix.Rlimit
	_ = unix.Getrlimit(unix.RLIMIT_LOCKS, &limit) // If this fails, the limit is zero and no marks are used.
	return limit.Max
}

// limitOf reads a process's hard RLIMIT_LOCKS from /proc. It does not use prlimit, which refuses a process with another
// group id.
func limitOf(pid int) (uint64, bool) {
	limits, err := os.ReadFile("/proc/" + strconv.Itoa(pid) + "/limits")
	_, row, _ := bytes.Cut(limits, []byte("Max file locks"))
	// The row has the soft limit first, and then the hard one.
	fields := bytes.Fields(row)
	if err != nil || len(fields) < 2 {
		return 0, false
	}
	if string(fields[1]) == "unlimited" {
		return unix.RLIM_INFINITY, true
	}
	hard, err := strconv.ParseUint(string(fields[1]), 10, 64)
	return hard, err == nil
}
