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
// agent. The pattern's group is the error's message, in quotes.
var modelErrorLine = lazy.Regexp(`^timestamp=\S+ level=ERROR .*message="stream error" .*small=false .*error=(".*")`)

// ReadLog takes what the agent writes to its terminal, and looks there for failed model calls.
func (c *Conn) ReadLog(output []byte) {
	r := &c.reader
	r.mu.Lock()
	defer r.mu.Unlock()
	lines := strings.Split(r.failures.logLine+string(output), "\n")
	last := lines[len(lines)-1]
	r.failures.logLine = last[:min(len(last), maxLogLine)]
	for _, line := range lines[:len(lines)-1] {
		if !strings.HasPrefix(line, "timestamp=") {
			continue
		}
		if match := modelErrorLine().FindStringSubmatch(line); match != nil {
			message, err := strconv.Unquote(match[1])
			if err != nil {
				message = match[1]
			}
			r.failures.sawRetry(failure.FromReply(0, strings.TrimPrefix(message, "AI_APICallError: "), nil, time.Now()))
		}
	}
}
