package sandbox

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"net/netip"
	"os"
	"path/filepath"
	"runtime"
	"slices"
	"strconv"
	"strings"
	"sync"

	"github.com/muster/muster/runtime/proc"
)

// mechanismVariable forces a mechanism when it is set in this process's environment.
const mechanismVariable = "MUSTER_CONFINEMENT"

// Support says which parts of the sandbox are enforced on this machine.
type Support struct {
	Mechanism string `json:"mechanism"`
	Files     bool   `json:"files"`     // A process reads and writes only the files that its policy allows.
	Network   bool   `json:"network"`   // A workspace has its own loopback, and reaches only what the policy lists.
	Processes bool   `json:"processes"` // The user's processes and sockets are out of reach.
	Overlay   bool   `json:"overlay"`   // A workspace can have [Installed.Layers].
}

// Full reports whether files, the network and processes are all confined. The manual calls that a full sandbox.
func (s Support) Full() bool { return s.Files && s.Network && s.Processes }

// hasMounts reports whether a folder can be shown at another path.
func (s Support) hasMounts() bool { return s.Mechanism == proc.Namespace }

// hasProxy reports whether other hosts are reached only through muster's proxy.
func (s Support) hasProxy() bool { return s.guardsLoopback() || s.Mechanism == proc.Seatbelt }

// guardsLoopback reports whether a service on this machine's loopback is reached only if the policy lists it.
func (s Support) guardsLoopback() bool { return s.Network || s.Mechanism == proc.Landlock }

// probes has a function for each mechanism, which tests once whether that mechanism works here.
var probes = map[string]func() (Support, error){
	proc.Namespace:     sync.OnceValues(probeNamespaces),
	proc.Landlock:      sync.OnceValues(probeLandlock),
	proc.LandlockFiles: sync.OnceValues(probeLandlockFiles),
	proc.Seatbelt:      sync.OnceValues(probeSeatbelt),
	proc.Unconfined:    func() (Support, error) { return Support{Mechanism: proc.Unconfined}, nil },
}

// Probe finds out what the sandbox can enforce on this machine. That is nothing if off is true, which says that the
// settings turn the sandbox off. Probe takes the best mechanism that works, or the one that MUSTER_CONFINEMENT names.
// It fails only if the named one is unknown or does not work. Each mechanism is tested only once.
func Probe(off bool) (Support, error) {
	none := Support{Mechanism: proc.Unconfined}
	forced := strings.ToLower(strings.TrimSpace(os.Getenv(mechanismVariable)))
	if off {
		return none, nil
	}
	if forced == "" {
		for _, mechanism := range mechanisms() {
			support, err := probes[mechanism]()
			if err == nil {
				return support, nil
			}
		}
		return none, nil
	}
	if probes[forced] == nil {
		choices := strings.Join(mechanisms(), ", ")
		return none, fmt.Errorf("%s is %q: unset it, or use %s or none", mechanismVariable, forced, choices)
	}
	support, err := probes[forced]()
	if err != nil {
		return none, fmt.Errorf("%s is %s, which does not work here (%w): unset it", mechanismVariable, forced, err)
	}
	return support, nil
}

// mechanisms lists this system's mechanisms, the best one first.
func mechanisms() []string {
	if runtime.GOOS == "darwin" {
		return []string{proc.Seatbelt}
	}
	return []string{proc.Namespace, proc.Landlock, proc.LandlockFiles}
}

func probeNamespaces() (Support, error) {
	namespaces, err := proc.OpenNamespaces()
	if err != nil {
		return Support{}, err
	}
	defer namespaces.Close()
	err = tryConfinement(proc.Confinement{Mechanism: proc.Namespace, Namespaces: namespaces}, noExtraTest)
	support := Support{Mechanism: proc.Namespace, Files: true, Network: true, Processes: true}
	support.Overlay = err == nil && tryOverlay(namespaces) == nil
	return support, err
}

func probeLandlock() (Support, error) {
	guard := &proc.Guard{Servers: &proc.Servers{}, Refused: func(netip.AddrPort) {}}
	err := tryConfinement(proc.Confinement{Mechanism: proc.Landlock, Guard: guard}, cannotSignalMuster())
	// Network stays false. Only the guard limits connections, and a [proc.Guard] is not a security boundary.
	return Support{Mechanism: proc.Landlock, Files: true, Processes: proc.LandlockGuardsProcesses()}, err
}

func probeLandlockFiles() (Support, error) {
	err := tryConfinement(proc.Confinement{Mechanism: proc.LandlockFiles}, noExtraTest)
	return Support{Mechanism: proc.LandlockFiles, Files: true, Processes: proc.LandlockGuardsProcesses()}, err
}

func probeSeatbelt() (Support, error) {
	err := tryConfinement(proc.Confinement{Mechanism: proc.Seatbelt}, cannotSignalMuster())
	return Support{Mechanism: proc.Seatbelt, Files: true, Processes: true}, err
}

// noExtraTest is a shell command that always succeeds.
const noExtraTest = "true"

// cannotSignalMuster returns a shell command that succeeds only if it cannot send a signal to this process.
func cannotSignalMuster() string { return "! kill -0 " + strconv.Itoa(os.Getpid()) }

// tryConfinement tests a mechanism by running a shell under it. The shell must be unable to read a hidden file or to
// write outside its mounts, and the command extraTest must succeed. It is not enough to ask whether a mechanism is
// available, because some systems grant a namespace and then forbid mounting in it.
func tryConfinement(c proc.Confinement, extraTest string) error {
	for _, folder := range systemFolders {
		c.Mounts = append(c.Mounts, proc.Mount{Path: folder, Access: proc.ReadOnly})
	}
	c.Mounts = append(c.Mounts, proc.Mount{Path: "/etc", Access: proc.Hidden})
	const (
		canWriteDevNull  = `: >/dev/null`
		cannotReadHidden = `! (: </etc/passwd)`
		cannotWriteTmp   = `! (: >"/tmp/muster-probe-$$")`
	)
	script := strings.Join([]string{canWriteDevNull, cannotReadHidden, cannotWriteTmp, extraTest}, " && ")
	var output strings.Builder
	spec := proc.Spec{Argv: []string{"/bin/sh", "-c", script}, Dir: "/", Confinement: &c, Output: &output}
	exit, err := proc.Run(context.Background(), spec)
	if err == nil && !exit.Success() {
		return fmt.Errorf("a test of the sandbox ended with %s: %s", exit, strings.TrimSpace(output.String()))
	}
	return err
}

// tryOverlay mounts an overlay beside muster's workspaces, because not every file system can be the upper layer.
func tryOverlay(namespaces *proc.Namespaces) error {
	stateHome := cmp.Or(os.Getenv("XDG_STATE_HOME"), filepath.Join(os.Getenv("HOME"), ".local", "state"))
	places := []string{filepath.Join(stateHome, "muster"), os.TempDir(), "/tmp"}
	firstExisting := max(0, slices.IndexFunc(places, isFolder)) // If none of them exists, MkdirTemp fails.
	dir, err := os.MkdirTemp(places[firstExisting], ".probe-")
	if err != nil {
		return err
	}
	defer func() { _ = removeTree(dir) }()
	lower := filepath.Join(dir, "lower")
	overlay := proc.Overlay{
		Target: filepath.Join(dir, "merged"),
		Upper:  filepath.Join(dir, "upper"),
		Lower:  []string{lower},
	}
	return errors.Join(
		makeFolders(overlay.Target, overlay.Upper, lower),
		namespaces.MountOverlay(overlay),
	)
}
