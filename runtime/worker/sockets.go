package worker

import (
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
)

// sockets is the machine's table of TCP sockets at one moment. It is empty on a system without /proc.
type sockets struct {
	// listening holds the port of each listening socket. The key is the name that the socket's descriptors have in /proc.
	listening   map[string]int
	connections map[connection]bool
	// accepted and resets count the connections that were accepted, and that were reset, since the machine started.
	accepted, resets int
}

// connection is one end of a connection. It stays in the table for a minute after it is closed, unless it is reset.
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
			local, remote, state, inode := fields[1], fields[2], fields[3], fields[9]
			if state == listenState {
				table.listening["socket:["+inode+"]"] = portOf(local)
			} else {
				table.connections[connection{localPort: portOf(local), remotePort: portOf(remote)}] = true
			}
		}
	}
	table.accepted = tcpCounter("PassiveOpens")
	table.resets = tcpCounter("EstabResets")
	return table
}

// tcpCounter reads one of the kernel's counters. One row has their names, and the next one has their values.
func tcpCounter(name string) int {
	data, _ := os.ReadFile("/proc/net/snmp")
	_, rows, _ := strings.Cut(string(data), "\nTcp:")
	names, values, _ := strings.Cut(rows, "\nTcp:")
	column := slices.Index(strings.Fields(names), name)
	fields := strings.Fields(values)
	if column < 0 || column >= len(fields) {
		return 0
	}
	count, _ := strconv.Atoi(fields[column])
	return count
}

// lostConnectionSince reports whether a connection may have been accepted and reset since an earlier table.
// The port of such a connection cannot be known.
func (s sockets) lostConnectionSince(earlier sockets) bool {
	return s.accepted > earlier.accepted && s.resets > earlier.resets
}

// schedulerStats returns a text that changes whenever a thread of a process has run.
func schedulerStats(pid int) string {
	var times strings.Builder
	threads, _ := filepath.Glob("/proc/" + strconv.Itoa(pid) + "/task/*/schedstat") // The pattern is valid.
	for _, thread := range threads {
		data, _ := os.ReadFile(thread)
		times.Write(data)
	}
	return times.String()
}

// portOf returns the port of an address in /proc/net/tcp, such as 0100007F:1F90.
func portOf(address string) int {
	_, hex, _ := strings.Cut(address, ":")
	port, _ := strconv.ParseUint(hex, 16, 16) // The table's heading has no port, and gives 0.
	return int(port)
}

// connectedSince reports whether the table has a connection to or from a port, and an earlier table has neither end of
// that connection.
func (s sockets) connectedSince(earlier sockets, port int) bool {
	for c := range s.connections {
		otherEnd := connection{localPort: c.remotePort, remotePort: c.localPort}
		usesPort := c.localPort == port || c.remotePort == port
		isNew := !earlier.connections[c] && !earlier.connections[otherEnd]
		if usesPort && isNew {
			return true
		}
	}
	return false
}

// servers lists the processes whose working directory matches, once for each of their listening descriptors. muster's
// own process is left out.
func (s sockets) servers(matches func(dir string) bool) (found []server) {
	if len(s.listening) == 0 {
		return nil
	}
	processes, _ := filepath.Glob("/proc/[0-9]*") // The pattern is valid.
	for _, process := range processes {
		pid, _ := strconv.Atoi(filepath.Base(process))
		dir, err := os.Readlink(process + "/cwd")
		if err != nil || pid == os.Getpid() || !matches(dir) {
			continue
		}
		descriptors, _ := filepath.Glob(process + "/fd/*")
		for _, descriptor := range descriptors {
			name, _ := os.Readlink(descriptor)
			if port := s.listening[name]; port != 0 {
				found = append(found, server{port: port, pid: pid, dir: dir})
			}
		}
	}
	return found
}
