package proc

import (
	"cmp"
	"fmt"
	"slices"
	"strings"
)

const sandboxExec = "/usr/bin/sandbox-exec"

// seatbeltBase denies access to files, the network, other processes, and the services that start programs for a caller.
const seatbeltBase = `(version 1)
(allow default)
(deny file-read-data file-write* network* appleevent-send lsopen job-creation)
(deny signal process-info*)
(allow signal process-info* (target same-sandbox))
(allow file-read-data (literal "/"))
(allow file-read-data file-write-data (subpath "/dev/fd") (regex #"^/dev/(null|zero|u?random|tty|ptmx|ttys[0-9]+)$"))
`

// seatbeltLoopback allows the loopback, which macOS shares between all processes. muster's proxy listens there.
const seatbeltLoopback = `(allow network-bind network-inbound (local ip "localhost:*"))
(allow network-outbound (remote ip "localhost:*"))
`

// seatbeltProfile returns the confinement as a profile for sandbox-exec. The last rule that matches decides there,
// so deeper paths come later.
func seatbeltProfile(c *Confinement) string {
	var profile strings.Builder
	profile.WriteString(seatbeltBase)
	if !c.Offline {
		profile.WriteString(seatbeltLoopback)
	}
	mounts := slices.Clone(c.Mounts)
	for i, m := range mounts {
		// A profile cannot show a file at another path, so each rule is for the mount's source.
		mounts[i].Path = ResolveSymlinks(m.source())
	}
	slices.SortStableFunc(mounts, func(a, b Mount) int { return cmp.Compare(a.Path, b.Path) })
	// The operation "network*" with a path covers unix sockets.
	rules := map[Access]string{
		ReadOnly: "(allow file-read-data network-outbound %[1]s) (deny file-write* %[1]s)\n",
		Writable: "(allow file-read-data file-write* network* %s)\n",
		Hidden:   "(deny file-read-data file-write* network* %s)\n",
	}
	quote := strings.NewReplacer(`\`, `\\`, `"`, `\"`)
	for _, m := range mounts {
		fmt.Fprintf(&profile, rules[m.Access], `(subpath "`+quote.Replace(m.Path)+`")`)
	}
	return profile.String()
}
