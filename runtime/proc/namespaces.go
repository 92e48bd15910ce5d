package proc

import (
	"bufio"
	"bytes"
	"errors"
	"fmt"
	"net"
	"os"
	"strconv"
	"sync"
	"syscall"

	"github.com/muster/muster/runtime/proc/internal/supervisor"
)

// Namespaces are the user, network and IPC namespaces that the children in one workspace share, with its overlays.
// Each child also gets a mount namespace of its own. It gets its own PID namespace too, unless it joins that of its
// [Confinement.Sibling]. The methods are safe for concurrent use.
type Namespaces struct {
	// holder is the process that keeps the namespaces alive. It does what the daemon needs to have done inside them.
	holder *os.Process

	mu      sync.Mutex // It is held from a request to its reply.
	control *net.UnixConn
}

// descriptorSize is how many bytes a file descriptor takes in a socket's control message.
const descriptorSize = 4

// enlargeChildTables calls [supervisor.EnlargeChildTables] once. It does so in the background, because that call waits
// for the kernel to enlarge this process's own table of descriptors.
var enlargeChildTables = sync.OnceFunc(func() { go supervisor.EnlargeChildTables() })

// OpenNamespaces makes new namespaces, whose network has only a loopback. The caller closes them.
func OpenNamespaces() (*Namespaces, error) {
	enlargeChildTables()
	attr, err := holderAttributes()
	if err != nil {
		return nil, err
	}
	ours, theirs, err := socketPair(syscall.SOCK_SEQPACKET)
	if err != nil {
		return nil, err
	}
	defer closeAll(ours, theirs)
	conn, err := net.FileConn(ours)
	if err != nil {
		return nil, err
	}
	n := &Namespaces{control: conn.(*net.UnixConn)}
	// The holder has no stdin, stdout or stderr. Its descriptor 3 is the control socket.
	n.holder, err = startSelf(supervisor.HolderName, []*os.File{nil, nil, nil, theirs}, attr)
	if err != nil {
		conn.Close()
		return nil, fmt.Errorf("create namespaces: %w", err)
	}
	// The holder reports once it is ready. This process closes its copy of the holder's end of the socket first, so
	// that the read fails if the holder dies.
	theirs.Close()
	_, _, err = n.readReply()
	if err != nil {
		n.Close()
		return nil, err
	}
	return n, nil
}

// Close ends the holder. The namespaces last until the children in them have ended.
func (n *Namespaces) Close() {
	n.control.Close()
	_ = n.holder.Kill()
	_, _ = n.holder.Wait()
}

// An Overlay shows the Lower folders and the Upper folder as one. All changes go to Upper.
type Overlay struct {
	// Target is an empty folder on the file system of Upper. It is the overlay's work folder and its mount point.
	Target string
	Upper  string   // It must not be in use by another overlay.
	Lower  []string // The first one is topmost.
}

// MountOverlay mounts an overlay inside the namespaces. Its Target can then be the Source of a [Mount].
func (n *Namespaces) MountOverlay(o Overlay) error {
	folders := append([]string{o.Target, o.Upper}, o.Lower...)
	_, _, err := n.call(supervisor.EncodeOp(supervisor.OpOverlay, folders...))
	return err
}

// RefreshOverlay makes an overlay show what was changed in its upper folder from outside.
func (n *Namespaces) RefreshOverlay(target string) error {
	_, _, err := n.call(supervisor.EncodeOp(supervisor.OpRefresh, target))
	return err
}

// startSupervisor starts a supervisor inside the namespaces, as a child of this process.
// If beside is still running, the new supervisor joins its PID namespace.
func (n *Namespaces) startSupervisor(files []*os.File, beside *Process) (*os.Process, error) {
	besidePID := 0
	if beside != nil && !isClosed(beside.gone) {
		besidePID = beside.supervisor.process.Pid
	}
	pid, _, err := n.call(supervisor.EncodeOp(supervisor.OpSpawn, strconv.Itoa(besidePID)), files...)
	if err != nil {
		return nil, err
	}
	return os.FindProcess(pid)
}

// socket opens a socket in the network namespace.
func (n *Namespaces) socket(family, kind, protocol int) (int, error) {
	request := supervisor.EncodeOp(supervisor.OpSocket, strconv.Itoa(family), strconv.Itoa(kind), strconv.Itoa(protocol))
	_, fds, err := n.call(request)
	if err != nil {
		return -1, err
	}
	if len(fds) != 1 {
		// The kernel drops the descriptor if this process has no room for another.
		return -1, errors.New("receive a socket: too many open files")
	}
	return fds[0], nil
}

// call sends a request to the holder, with some files. It returns the value and the descriptors of the reply.
func (n *Namespaces) call(request []byte, files ...*os.File) (value int, fds []int, err error) {
	var rights []byte
	if len(files) > 0 {
		var sent []int
		for _, f := range files {
			sent = append(sent, int(f.Fd()))
		}
		rights = syscall.UnixRights(sent...)
	}
	n.mu.Lock()
	defer n.mu.Unlock()
	_, _, err = n.control.WriteMsgUnix(request, rights, nil)
	if err != nil {
		return 0, nil, fmt.Errorf("%w: %w", ErrNamespacesLost, err)
	}
	return n.readReply()
}

// ErrNamespacesLost means that the process which kept the namespaces has ended.
var ErrNamespacesLost = errors.New("the sandbox's namespaces are gone")

func (n *Namespaces) readReply() (value int, fds []int, err error) {
	const maxReplySize = 256
	message := make([]byte, maxReplySize)
	rights := make([]byte, syscall.CmsgSpace(descriptorSize)) // A reply carries at most one descriptor.
	size, rightsSize, _, _, err := n.control.ReadMsgUnix(message, rights)
	if err != nil {
		return 0, nil, fmt.Errorf("%w: %w", ErrNamespacesLost, err)
	}
	report, err := supervisor.ReadReport(bufio.NewReader(bytes.NewReader(message[:size])))
	if err != nil {
		return 0, nil, fmt.Errorf("%w: %w", ErrNamespacesLost, err)
	}
	if report.Failed() {
		return 0, nil, fmt.Errorf("%s: %w", report.Step, syscall.Errno(report.Value))
	}
	return report.Value, supervisor.Descriptors(rights[:rightsSize]), nil
}
