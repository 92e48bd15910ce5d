package worker

import (
	"sync"

	"github.com/muster/muster/acp"
	"github.com/muster/muster/runtime/core"
)

// usageEstimate guesses at the tokens that a turn has used since its provider last reported. Most providers report only
// when the turn ends, which is too late for a budget. It is safe for concurrent use.
type usageEstimate struct {
	mu        sync.Mutex
	allowance core.Allowance // allowance is the part of the budget that the turn may use.
	stop      func()         // stop ends the turn. It is nil until begin is called.

	contextTokens int64 // contextTokens counts the tokens that the model reads again with each call.

	// These count what has been used since the provider's last report.
	inputBytes   int64
	outputBytes  int64
	cachedTokens int64
}

// begin starts the estimate for a turn, in a conversation that has contextTokens tokens so far.
func (e *usageEstimate) begin(allowance core.Allowance, contextTokens int64, stop func()) {
	e.mu.Lock()
	defer e.mu.Unlock()
	e.allowance = allowance
	e.contextTokens = contextTokens
	e.stop = stop
}

// observe takes a batch of updates, and ends the turn if the estimate of its unreported usage exceeds its allowance.
func (e *usageEstimate) observe(updates []acp.Update) {
	e.mu.Lock()
	defer e.mu.Unlock()
	for _, update := range updates {
		switch u := update.(type) {
		case acp.Message:
			e.addOutput(len(u))
		case acp.Thought:
			e.addOutput(len(u))
		case acp.ToolCall:
			e.addToolCall(u)
		case acp.Context:
			e.contextTokens = u.Used
		case acp.Tokens:
			// The provider's report replaces the estimate so far. The allowance stays as it is, because it limits only
			// what the run cannot see. The run counts each report, and cancels the turn when the budget is spent.
			e.inputBytes, e.outputBytes, e.cachedTokens = 0, 0, 0
		}
	}
	if e.stop != nil && e.allowance.ExceededBy(e.usage()) {
		e.stop()
	}
}

func (e *usageEstimate) addOutput(size int) {
	e.outputBytes += int64(size)
	e.contextTokens += int64(size) / bytesPerToken
}

// addToolCall counts a finished call. The model wrote the call, and is then called again to read its result.
func (e *usageEstimate) addToolCall(call acp.ToolCall) {
	if call.Status != acp.Completed && call.Status != acp.Failed {
		return
	}
	e.addOutput(len(call.Command))
	for _, diff := range call.Diffs {
		e.addOutput(len(diff.New))
	}
	e.cachedTokens += e.contextTokens // The next call of the model reads the whole conversation from the cache.
	e.inputBytes += int64(len(call.Output))
	e.contextTokens += int64(len(call.Output)) / bytesPerToken
}

// unreported returns the estimate of what the provider has not reported.
func (e *usageEstimate) unreported() core.Usage {
	e.mu.Lock()
	defer e.mu.Unlock()
	return e.usage()
}

// usage is like unreported, for a caller that holds e.mu.
func (e *usageEstimate) usage() core.Usage {
	return core.Usage{Input: e.inputBytes / bytesPerToken, Cached: e.cachedTokens, Output: e.outputBytes / bytesPerToken}
}

// contextTokens returns the size of the conversation as a turn begins.
func (s *session) contextTokens(t *turn) int64 {
	if reported := s.reportedWindow.Load(); reported != nil {
		return reported.Used
	}
	return (s.conversationBytes + t.addedBytes.Load()) / bytesPerToken
}
