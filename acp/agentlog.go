package acp

import (
	"strconv"
	"strings"
	"time"

	"github.com/muster/muster/acp/failure"
	"github.com/muster/muster/runtime/lazy"
)

// maxLogLine is how many bytes of an unfinished line of an agent's log are kept until the rest arrives.
const maxLogLine = 16 << 10

// modelErrorLine matches what OpenCode logs when a call to its main model fails. OpenCode does not report the failure
// over ACP, and obeys a Retry-After header of up to 24 days, so without the log a usage limit would look like a stalled
// agent. The pattern's group is the error's message, in quotes. "small=false" excludes OpenCode's second, small model.
var modelErrorLine = lazy.Regexp(`^timestamp=\S+ level=ERROR .*message="stream error" .*small=false .*error=(".*")`)

// ReadLog takes what the agent writes to its terminal. Each failed model call that is logged there counts as a
// retry, and may end the turn. See [failureWatch.sawRetry].
func (c *Conn) ReadLog(output []byte) {
	r := &c.reader
	r.mu.Lock()
	defer r.mu.Unlock()
	lines := strings.Split(r.failures.logLine+string(output), "\n")
	finished, unfinished := lines[:len(lines)-1], lines[len(lines)-1]
	r.failures.logLine = unfinished[:min(len(unfinished), maxLogLine)]
	for _, line := range finished {
		if message, found := modelErrorIn(line); found {
			r.failures.sawRetry(failure.FromText(message, time.Now()))
		}
	}
}

// modelErrorIn returns the error's message, if the line says that a model call failed.
func modelErrorIn(line string) (message string, found bool) {
	if !strings.HasPrefix(line, "timestamp=") { // This spares other agents the cost of compiling the pattern.
		return "", false
	}
	match := modelErrorLine().FindStringSubmatch(line)
	if match == nil {
		return "", false
	}
	quoted := match[1]
	message, err := strconv.Unquote(quoted)
	if err != nil {
		message = quoted
	}
	return strings.TrimPrefix(message, "AI_APICallError: "), true
}
