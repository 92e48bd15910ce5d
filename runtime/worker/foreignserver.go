package worker

import (
	"context"
	"fmt"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/muster/muster/runtime/core"
	"github.com/muster/muster/runtime/internal/wait"
	"github.com/muster/muster/runtime/sandbox"
)

// Where workspaces share a network, checks take turns. But an agent, or the user in their checkout, may be running a
// server on the port that a check uses. The check would then be answered by other code than the code it judges. This
// file detects such a server, which it calls a foreign server.

const (
	foreignServerTries = 3
	foreignServerPoll  = 200 * time.Millisecond
)

// foreignServerWait is how long a check waits, before each further try, for such a server to end.
var foreignServerWait = 30 * time.Second

// A server is a process that listens on a TCP port.
type server struct {
	port, pid int
	dir       string // dir is the process's working directory.
}

// runWithoutForeignServers runs a check. A result does not count if a server in another checkout may have answered the
// check. The check then runs again, and if that keeps happening, the error names the server.
func (c *checkWorkspace) runWithoutForeignServers(ctx context.Context, check command) (core.CheckResult, error) {
	support, err := sandbox.Probe(c.currentRequest().Environment.Unconfined)
	if err != nil || support.Network { // A workspace with a network of its own cannot reach a foreign server.
		return c.run(ctx, check)
	}
	for try := 1; ; try++ {
		result, suspect, err := c.runAndFindForeignServer(ctx, check)
		if err != nil || suspect == nil {
			return result, err
		}
		found := fmt.Sprintf("process %d in %s listens on port %d, and may have answered `%s`",
			suspect.pid, suspect.dir, suspect.port, check.line)
		if try == foreignServerTries {
			return result, fmt.Errorf("%s. Stop that process, or have the check use another port", found)
		}
		c.rec.notice("The check will run again, because " + found + ".")
		if _, err := c.slot.Undo(ctx); err != nil {
			return result, err
		}
		c.awaitServerEnd(ctx, *suspect)
	}
}

// runAndFindForeignServer runs a check once. It also returns a foreign server that may have answered the check, or nil.
func (c *checkWorkspace) runAndFindForeignServer(
	ctx context.Context,
	check command,
) (core.CheckResult, *server, error) {
	before := readSockets()
	servers := before.servers(c.inOtherCheckout)
	statsBefore := map[int]string{}
	for _, s := range servers {
		statsBefore[s.pid] = schedulerStats(s.pid)
	}
	result, err := c.run(ctx, check)
	if err != nil {
		return result, nil, err
	}
	after := readSockets()
	servers = append(servers, after.servers(c.inOtherCheckout)...)
	for _, s := range servers {
		// A connection that was reset leaves no trace of its port, so any server that has run meanwhile is suspect.
		mayHaveReset := after.lostConnectionSince(before) && schedulerStats(s.pid) != statsBefore[s.pid]
		mayHaveAnswered := after.connectedSince(before, s.port) || mayHaveReset
		if mayHaveAnswered && c.namesPort(ctx, check.line, s.port) {
			return result, &s, nil
		}
	}
	return result, nil, nil
}

// awaitServerEnd waits until a server no longer listens, for foreignServerWait at most.
func (c *checkWorkspace) awaitServerEnd(ctx context.Context, s server) {
	ctx, cancel := context.WithTimeout(ctx, foreignServerWait)
	defer cancel()
	for slices.Contains(readSockets().servers(c.inOtherCheckout), s) {
		if err := wait.For(ctx, foreignServerPoll); err != nil {
			return
		}
	}
}

// inOtherCheckout reports whether a folder is in the user's checkout or in another workspace's.
func (c *checkWorkspace) inOtherCheckout(dir string) bool {
	checkouts := []string{c.w.Repo.Root()} // The root is empty on a remote worker.
	for _, slot := range c.w.Pool.List() {
		checkouts = append(checkouts, slot.Dir)
	}
	return slices.ContainsFunc(checkouts, func(checkout string) bool {
		isOther := checkout != "" && checkout != c.slot.Dir
		return isOther && strings.HasPrefix(dir+"/", filepath.Clean(checkout)+"/")
	})
}

// namesPort reports whether a port's number is in a check's command, its environment, the copied files or the checked
// files. A port that the system chose, such as that of an agent's own tests, is in none of them.
func (c *checkWorkspace) namesPort(ctx context.Context, line string, port int) bool {
	number := strconv.Itoa(port)
	texts := append([]string{line}, c.environ()...)
	for _, pattern := range c.currentRequest().Environment.Copy {
		files, _ := filepath.Glob(filepath.Join(c.w.Repo.Root(), pattern)) // A bad pattern has copied nothing.
		for _, file := range files {
			info, err := os.Stat(file)
			if err == nil && info.Mode().IsRegular() && info.Size() <= maxSettingsFile {
				data, _ := os.ReadFile(file)
				texts = append(texts, string(data))
			}
		}
	}
	wholeNumber := regexp.MustCompile(`\b` + number + `\b`)
	return slices.ContainsFunc(texts, wholeNumber.MatchString) || c.w.Repo.HasWord(ctx, c.spec.Files, number)
}

// maxSettingsFile is the size above which a copied file is not searched for a port.
const maxSettingsFile = 1 << 20
