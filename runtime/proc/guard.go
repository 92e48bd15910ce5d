package proc

import (
	"net/netip"
	"slices"
	"sync"
)

// A Guard says where one child may connect to under the mechanism [Landlock]. Landlock cannot tell one host from
// another, and its older versions see neither unix sockets nor signals. So a seccomp filter intercepts those system
// calls, and this process decides on each while the child waits.
//
// The child reaches the unix sockets in its mounts, the listed ports of the loopback, and the workspace's own servers.
// It signals only its own processes, and changes the mode or owner only of files that it may write.
//
// A guard prevents mistakes, but it is not a security boundary. For most calls the kernel reads the arguments again
// after the decision, and by then another thread of the child can have changed them. So a guard is never a reason to
// let a command run without asking the user.
type Guard struct {
	// Ports are the loopback's ports that the child may reach, although their servers are not the workspace's.
	Ports []int
	// Servers is required. It is shared by the guards of one workspace.
	Servers *Servers
	// Refused is required. It is called with each address that the child was kept from.
	Refused func(netip.AddrPort)
}

// Allows reports whether the child may connect to an address. If it may not, Allows calls Refused.
func (g *Guard) Allows(address netip.AddrPort) bool {
	ip := address.Addr().Unmap()
	isLocal := ip.IsLoopback() || ip.IsUnspecified()
	if isLocal && g.allowsLocalPort(int(address.Port())) {
		return true
	}
	g.Refused(netip.AddrPortFrom(ip, address.Port()))
	return false
}

// allowsLocalPort reports whether a port is listed, or has no server from outside the workspace.
func (g *Guard) allowsLocalPort(port int) bool {
	if slices.Contains(g.Ports, port) {
		return true
	}
	isForeignServer := func(l tcpListener) bool { return l.port == port && !g.Servers.has(l.inode) }
	return !slices.ContainsFunc(tcpListeners("self"), isForeignServer)
}

// Servers records the sockets on which a workspace's processes have listened. Its zero value is ready for use.
type Servers struct{ inodes sync.Map }

func (s *Servers) add(inode string) { s.inodes.Store(inode, nil) }

func (s *Servers) has(inode string) bool {
	_, found := s.inodes.Load(inode)
	return found
}
