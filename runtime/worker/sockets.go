package worker

import (
	"os"
	"path/filepath"
	"strconv"
	"strings"
)

// sockets is the machine's table of TCP sockets at one moment. It is empty on a system without /proc.
type sockets struct {
	// listening holds the port of each listening socket. The key is the name that the socket's descriptors have in /proc.
	listening   map[string]int
	connections map[connection]bool
}

// connection is one end of a connection. It stays in the table for a minute after it is closed.
type connection struct{ localPort, remotePort int }

func readSockets() sockets {
	const listenState = "0A"
	table := sockets{listening: map[string]int{}, connections: map[connection]bool{}}
	for _, name := range []string{"/proc/net/tcp", "/proc/net/tcp6"} {
		data, _ := os.ReadFile(name)
		for row := range strings.Lines(string(data)) {
			// The fields are a number, the local address, the remote address, the state, five others, and the inode.
			fields := strings.Fields(row)
			if len(fields) < 10 {
				continue
			}
			if fields[3] == listenState {
				table.listening["socket:["+fields[9]+"]"] = portOf(fields[1])
			} else {
				table.connections[connection{localPort: portOf(fields[1]), remotePort: portOf(fields[2])}] = true
			}
		}
	}
	return table
}

func portOf(address string) int {
	_, hex, _ := strings.Cut(address, ":")
	port, _ := strconv.ParseUint(hex, 16, 16) // The table's heading has no port, and gives 0.
	return int(port)
}

// connectedSince reports whether the table has a connection to a port that an earlier table lacks.
func (s sockets) connectedSince(earlier sockets, port int) bool {
	for c := range s.connections {
		otherEnd := connection{localPort: c.remotePort, remotePort: c.localPort}
		if (c.localPort == port || c.remotePort == port) && !earlier.connections[c] && !earlier.connections[otherEnd] {
			return true
		}
	}
	return false
}

// servers lists the listening processes whose working directory matches. muster's own process is left out.
func (s sockets) servers(matches func(dir string) bool) (found []server) {
	if len(s.listening) == 0 {
		return nil
	}
	processes, _ := filepath.Glob("/proc/[0-9]*") // The pattern is valid.
	for _, process := range processes {
		pid, _ := strconv.Atoi(filepath.Base(process))
		if dir, err := os.Readlink(process + "/cwd"); err == nil && pid != os.Getpid() && matches(dir) {
			descriptors, _ := filepath.Glob(process + "/fd/*")
			for _, descriptor := range descriptors {
				if name, _ := os.Readlink(descriptor); s.listening[name] != 0 {
					found = append(found, server{port: s.listening[name], pid: pid, dir: dir})
				}
			}
		}
	}
	return found
}
