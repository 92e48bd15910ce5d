package supervisor

import (
	"bufio"
	"errors"
	"strconv"
	"strings"
	"syscall"

	"github.com/muster/muster/runtime/proc/internal/tree"
)

// These values of argv[0] make this binary a supervisor, or the holder of a workspace's namespaces.
const (
	Name       = "muster-supervisor"
	HolderName = "muster-namespaces"
)

// A supervisor passes its three standard descriptors on to its child. These descriptors follow them.
const (
	controlFD  = 3 // controlFD is a socket to the daemon.
	TerminalFD = 4 // TerminalFD is the controlling terminal.
	rulesetFD  = 5 // rulesetFD is a Landlock ruleset, if Request.Landlock is set.
	guardFD    = 6 // If Request.Guarded is set, the daemon awaits the seccomp listener on this socket.
)

// A Request is the first thing that the daemon writes on a supervisor's control socket. It is not passed in the
// supervisor's arguments or environment, because other processes can see those. Any byte after it asks for a stop.
type Request struct {
	Programs         []string // The first of these paths that is executable is started.
	Dir              string
	Argv, Env        []string
	Mark             tree.Mark
	KeepLeftovers    bool // The processes that the child leaves running live until a stop.
	Confined         bool // The child loses its privileges and some system calls.
	Landlock         bool // The child enters the Landlock ruleset at rulesetFD.
	NoSockets        bool // The child can open socket pairs, but no other socket.
	Guarded          bool // The daemon decides on the calls that name a socket's address, and on [FileChanges].
	InterceptSignals bool // The daemon also decides on the calls that send a signal. This needs Guarded.
	// Mounts make up the child's whole file system, with parents first. If there are none, it keeps the host's.
	Mounts []Mount
}

// MountKind says what a [Mount] puts at its path.
type MountKind string

// The kinds of mount.
const (
	BindReadOnly MountKind = "read-only"
	BindWritable MountKind = "writable"
	EmptyFolder  MountKind = "empty" // It becomes read-only once the mounts inside it are made.
	Tmpfs        MountKind = "tmpfs"
	Symlink      MountKind = "symlink" // Source is the link's target.
	Procfs       MountKind = "proc"
	Devpts       MountKind = "devpts"
)

// A Mount is one step in building a child's file system.
type Mount struct {
	Kind         MountKind
	Path, Source string
	Optional     bool // The child starts even if this step fails.
}

// fieldsOfMount is how many strings each mount takes in an encoded request.
const fieldsOfMount = 4

// Encode returns the request as it is sent. No string in it may hold a NUL.
func (r Request) Encode() []byte {
	var mounts []string
	for _, m := range r.Mounts {
		mounts = append(mounts, string(m.Kind), m.Path, m.Source, formatFlag(m.Optional))
	}
	// readRequest reads these values by their positions.
	head := []string{
		r.Dir,
		strconv.FormatUint(uint64(r.Mark), 10),
		formatFlag(r.KeepLeftovers),
		formatFlag(r.Confined),
		formatFlag(r.Landlock),
		formatFlag(r.NoSockets),
		formatFlag(r.Guarded),
		formatFlag(r.InterceptSignals),
	}
	return encodeLists(head, r.Programs, r.Argv, r.Env, mounts)
}

func readRequest(from *bufio.Reader) (r Request, err error) {
	var head, mounts []string
	for _, list := range []*[]string{&head, &r.Programs, &r.Argv, &r.Env, &mounts} {
		*list, err = readList(from)
		if err != nil {
			return r, err
		}
	}
	for ; len(mounts) > 0; mounts = mounts[fieldsOfMount:] {
		m := Mount{Kind: MountKind(mounts[0]), Path: mounts[1], Source: mounts[2], Optional: isTrue(mounts[3])}
		r.Mounts = append(r.Mounts, m)
	}
	r.Dir = head[0]
	mark, err := strconv.ParseUint(head[1], 10, 64)
	r.Mark = tree.Mark(mark)
	r.KeepLeftovers = isTrue(head[2])
	r.Confined = isTrue(head[3])
	r.Landlock = isTrue(head[4])
	r.NoSockets = isTrue(head[5])
	r.Guarded = isTrue(head[6])
	r.InterceptSignals = isTrue(head[7])
	return r, err
}

// The operations that the daemon asks of a holder. Each is one message, which the holder answers with a [Report].
const (
	// OpSpawn starts a supervisor with the descriptors that come with the message, and reports its pid.
	// Its argument is the pid of a supervisor whose PID namespace the new one joins, or 0 for a new namespace.
	OpSpawn = "spawn"
	// OpSocket opens a socket, which comes with the report. Its arguments are the family, type and protocol.
	OpSocket = "socket"
	// OpOverlay mounts an overlay. Its arguments are the target, upper and lower folders.
	OpOverlay = "overlay"
	// OpRefresh makes the overlay at a target forget what it has cached.
	OpRefresh = "refresh"
)

// EncodeOp returns the message that asks a holder for an operation.
func EncodeOp(op string, args ...string) []byte {
	return encodeLists(append([]string{op}, args...))
}

// Descriptors returns the descriptors that came with a message, given its control data.
func Descriptors(control []byte) []int {
	messages, err := syscall.ParseSocketControlMessage(control)
	if err != nil || len(messages) == 0 {
		return nil
	}
	fds, _ := syscall.ParseUnixRights(&messages[0])
	return fds
}

// A Report is what a supervisor or a holder tells the daemon. A supervisor sends up to three: the child's pid or
// the reason why it did not start, the child's wait status, and an empty report once all its processes have ended.
type Report struct {
	Value int    // Value is a pid, an errno or a wait status.
	Step  string // Step says what failed, if Value is an errno.
}

// The steps at which the child's program is looked for, and started.
const (
	StepFind = "find"
	StepExec = "exec"
)

// Failed reports whether a step failed.
func (r Report) Failed() bool { return r.Step != "" }

// reportIfFailed returns the report of a step. It is empty if err is nil.
func reportIfFailed(step string, err error) Report {
	if err == nil {
		return Report{}
	}
	errno := syscall.EINVAL
	errors.As(err, &errno)
	return Report{Value: int(errno), Step: step}
}

func (r Report) encode() []byte {
	return encodeLists([]string{strconv.Itoa(r.Value), r.Step})
}

// ReadReport reads the next report. It fails once the sender has gone.
func ReadReport(r *bufio.Reader) (Report, error) {
	list, err := readList(r)
	if err != nil {
		return Report{}, err
	}
	if len(list) != 2 {
		return Report{}, strconv.ErrSyntax
	}
	value, err := strconv.Atoi(list[0])
	return Report{Value: value, Step: list[1]}, err
}

func formatFlag(on bool) string { return strconv.FormatBool(on) }

func isTrue(text string) bool { return text == formatFlag(true) }

// encodeLists writes each list as its length and its items, and ends each of those with a NUL. JSON is not used,
// because paths and variables need not be UTF-8.
func encodeLists(lists ...[]string) []byte {
	var b []byte
	for _, list := range lists {
		b = strconv.AppendInt(b, int64(len(list)), 10)
		b = append(b, 0)
		for _, item := range list {
			b = append(b, item...)
			b = append(b, 0)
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
