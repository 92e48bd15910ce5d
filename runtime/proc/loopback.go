package proc

import (
	"bufio"
	"encoding/binary"
	"fmt"
	"net"
	"net/netip"
	"os"
	"slices"
	"strconv"
	"strings"
	"syscall"
)

// Listen listens on an address of the namespaces' loopback. Port 0 picks a free port.
func (n *Namespaces) Listen(address netip.AddrPort) (net.Listener, error) {
	file, err := n.tcpSocket(address, func(fd int, to syscall.Sockaddr) error {
		if err := syscall.SetsockoptInt(fd, syscall.SOL_SOCKET, syscall.SO_REUSEADDR, 1); err != nil {
			return err
		}
		if err := syscall.Bind(fd, to); err != nil {
			return err
		}
		return syscall.Listen(fd, syscall.SOMAXCONN)
	})
	if err != nil {
		return nil, fmt.Errorf("listen on %s in the sandbox: %w", address, err)
	}
	defer file.Close()
	return net.FileListener(file)
}

// Dial connects to an address of the namespaces' loopback.
func (n *Namespaces) Dial(address netip.AddrPort) (net.Conn, error) {
	file, err := n.tcpSocket(address, syscall.Connect)
	if err != nil {
		return nil, fmt.Errorf("connect to %s in the sandbox: %w", address, err)
	}
	defer file.Close()
	return net.FileConn(file)
}

// tcpSocket opens a socket in the network namespace, and calls setUp to bind or connect it to an address.
func (n *Namespaces) tcpSocket(address netip.AddrPort, setUp func(int, syscall.Sockaddr) error) (*os.File, error) {
	family := syscall.AF_INET6
	var to syscall.Sockaddr = &syscall.SockaddrInet6{Addr: address.Addr().As16(), Port: int(address.Port())}
	if address.Addr().Is4() {
		family = syscall.AF_INET
		to = &syscall.SockaddrInet4{Addr: address.Addr().As4(), Port: int(address.Port())}
	}
	fd, err := n.socket(family, syscall.SOCK_STREAM, 0)
	if err != nil {
		return nil, err
	}
	if err := setUp(fd, to); err != nil {
		syscall.Close(fd)
		return nil, err
	}
	return os.NewFile(uintptr(fd), "socket"), nil
}

// ListeningPorts lists the TCP ports that are listened on inside the namespaces.
func (n *Namespaces) ListeningPorts() []int { return listeningPorts(strconv.Itoa(n.holder.Pid)) }

// HostPorts lists the TCP ports that are listened on in this process's network namespace. It is empty on macOS.
func HostPorts() []int { return listeningPorts("self") }

func listeningPorts(pidOrSelf string) (ports []int) {
	for _, listener := range tcpListeners(pidOrSelf) {
		ports = append(ports, listener.port)
	}
	slices.Sort(ports)
	return slices.Compact(ports)
}

type tcpListener struct {
	port  int
	inode string
}

// tcpListeners lists the listening sockets in a process's network namespace.
func tcpListeners(pidOrSelf string) []tcpListener {
	folder := "/proc/" + pidOrSelf
	return slices.Concat(listenersIn(folder+"/net/tcp"), listenersIn(folder+"/net/tcp6"))
}

// listenersIn returns the listening sockets in a table such as /proc/net/tcp. The kernel lists them first, and the rest
// of the table can be long, so reading stops at the first socket that is not listening.
func listenersIn(table string) (listeners []tcpListener) {
	const localAddress, state, inode = 1, 3, 9 // These are the table's columns.
	const listening = "0A"                     // This is the state TCP_LISTEN.
	file, err := os.Open(table)
	if err != nil {
		return nil // A system without IPv6 has no tcp6.
	}
	defer file.Close()
	lines := bufio.NewScanner(file)
	lines.Scan() // This is the heading.
	for lines.Scan() {
		fields := strings.Fields(lines.Text())
		if len(fields) <= inode || fields[state] != listening {
			break
		}
		_, hexPort, _ := strings.Cut(fields[localAddress], ":")
		port, err := strconv.ParseUint(hexPort, 16, 16)
		if err == nil {
			listeners = append(listeners, tcpListener{port: int(port), inode: fields[inode]})
		}
	}
	return listeners
}

// A RefusalLog records the ports of a loopback at which a connection was refused, because nothing listened there.
type RefusalLog struct{ sockets []rawSocket }

// A rawSocket receives copies of TCP packets. IPv4 delivers them with their IP header, and IPv6 without.
type rawSocket struct{ fd, tcpOffset int }

// LogRefusals starts to record refused connections. Where the system does not allow that, the log stays empty.
// The caller closes it.
func (n *Namespaces) LogRefusals() *RefusalLog {
	const ipv4HeaderSize = 20
	log := &RefusalLog{}
	for family, tcpOffset := range map[int]int{syscall.AF_INET: ipv4HeaderSize, syscall.AF_INET6: 0} {
		fd, err := n.socket(family, syscall.SOCK_RAW, syscall.IPPROTO_TCP)
		if err != nil {
			continue
		}
		if err := keepOnlyRefusals(fd, uint32(tcpOffset)); err != nil {
			syscall.Close(fd)
			continue
		}
		log.sockets = append(log.sockets, rawSocket{fd: fd, tcpOffset: tcpOffset})
	}
	return log
}

// Drain returns the ports that have refused a connection since the last call.
func (l *RefusalLog) Drain() []int {
	const maxPackets, portSize = 4096, 2
	var ports []int
	packet := make([]byte, 64)
	for _, socket := range l.sockets {
		for range maxPackets {
			size, _, err := syscall.Recvfrom(socket.fd, packet, syscall.MSG_DONTWAIT)
			if err != nil || size < socket.tcpOffset+portSize {
				break
			}
			// A TCP header starts with the sender's port, which is the one that refused.
			ports = append(ports, int(binary.BigEndian.Uint16(packet[socket.tcpOffset:])))
		}
	}
	slices.Sort(ports)
	return slices.Compact(ports)
}

// Close ends the recording.
func (l *RefusalLog) Close() {
	for _, socket := range l.sockets {
		syscall.Close(socket.fd)
	}
	l.sockets = nil
}
