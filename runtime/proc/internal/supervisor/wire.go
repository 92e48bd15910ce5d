package supervisor

import (
	"bufio"
	"strconv"
	"strings"

	"github.com/muster/muster/runtime/proc/internal/tree"
)

// Name is the argv[0] that makes this binary a supervisor.
const Name = "muster-supervisor"

// A supervisor's standard descriptors are its child's, the third being the
// terminal. These two follow.
const (
	controlFD = 3 // a socket to the daemon
	rulesetFD = 4 // a Landlock ruleset, if the order says so
)

// An Order is the first thing that the daemon writes on the control socket.
// Any byte after it asks for a stop. It travels there and not in the
// supervisor's arguments or environment, which other processes can see.
type Order struct {
	Path, Dir     string
	Argv, Env     []string // with no Argv, the confinement is tried and nothing started
	Mark          tree.Mark
	KeepLeftovers bool
	Confined      bool // the child loses its privileges
	Landlock      bool
	Mounts        []Mount // parents first
}

// A Mount binds a path, with all below it, onto itself.
type Mount struct {
	Path     string
	ReadOnly bool
}

// Encode returns the order as it is sent. No string in it may hold a NUL.
func (o Order) Encode() []byte {
	var mounts []string
	for _, m := range o.Mounts {
		mounts = append(mounts, m.Path, flag(m.ReadOnly))
	}
	head := []string{
		o.Path,
		o.Dir,
		strconv.FormatUint(uint64(o.Mark), 10),
		flag(o.KeepLeftovers),
		flag(o.Confined),
		flag(o.Landlock),
	}
	return appendLists(nil, head, o.Argv, o.Env, mounts)
}

func readOrder(r *bufio.Reader) (o Order, err error) {
	var head, mounts []string
	for _, list := range []*[]string{&head, &o.Argv, &o.Env, &mounts} {
		*list, err = readList(r)
		if err != nil {
			return o, err
		}
	}
	for i := 0; i < len(mounts); i += 2 {
		o.Mounts = append(o.Mounts, Mount{mounts[i], mounts[i+1] == flag(true)})
	}
	mark, err := strconv.ParseUint(head[2], 10, 64)
	o.Path, o.Dir, o.Mark = head[0], head[1], tree.Mark(mark)
	o.KeepLeftovers, o.Confined, o.Landlock = head[3] == flag(true), head[4] == flag(true), head[5] == flag(true)
	return o, err
}

// A Report is what a supervisor tells the daemon: first the child's pid or why
// it did not start; then its wait status, if it did; and last an empty one,
// when the tree has been ended.
type Report struct {
	Value int    // a pid, an errno or a wait status
	Step  string // what failed, if Value is an errno
}

// StepExec is the Step at which the program itself is started.
const StepExec = "exec"

func (r Report) encode() []byte {
	return appendLists(nil, []string{strconv.Itoa(r.Value), r.Step})
}

// ReadReport reads the next report. It fails once the supervisor has gone.
func ReadReport(r *bufio.Reader) (Report, error) {
	list, err := readList(r)
	if err != nil {
		return Report{}, err
	}
	if len(list) != 2 {
		return Report{}, strconv.ErrSyntax
	}
	value, err := strconv.Atoi(list[0])
	return Report{value, list[1]}, err
}

func flag(on bool) string { return strconv.FormatBool(on) }

// appendLists writes each list as its length and its items, all ended by NUL,
// since paths and variables are bytes that need not be UTF-8.
func appendLists(b []byte, lists ...[]string) []byte {
	for _, list := range lists {
		b = append(strconv.AppendInt(b, int64(len(list)), 10), 0)
		for _, item := range list {
			b = append(append(b, item...), 0)
		}
	}
	return b
}

func readList(r *bufio.Reader) ([]string, error) {
	length, err := readItem(r)
	if err != nil {
		return nil, err
	}
	n, err := strconv.Atoi(length)
	var list []string
	for ; n > 0 && err == nil; n-- {
		var item string
		item, err = readItem(r)
		list = append(list, item)
	}
	return list, err
}

func readItem(r *bufio.Reader) (string, error) {
	item, err := r.ReadString(0)
	return strings.TrimSuffix(item, "\x00"), err
}
