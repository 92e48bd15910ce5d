package acp

import (
	"math"
	"strings"

	"github.com/tidwall/gjson"
)

// meter turns what an agent reports of its spending into increments.
type meter struct {
	cost    float64 // cost is the last running total.
	tokens  Tokens  // tokens is the last running total, if the agent reports one.
	counted bool    // Tokens have been reported in this turn.
}

// readUsage reads a usage_update.
func (r *reader) readUsage(u gjson.Result) {
	if size := u.Get("size").Int(); size > 0 {
		r.out.add(Context{Used: u.Get("used").Int(), Size: size})
	}
	if strings.EqualFold(u.Get("cost.currency").Str, "USD") {
		r.readCost(u.Get("cost.amount"))
	}
}

// readCost reads the session's running total, in dollars.
func (r *reader) readCost(amount gjson.Result) {
	total := amount.Num
	if amount.Type != gjson.Number || total < 0 || math.IsInf(total, 0) {
		return
	}
	spent := total - r.meter.cost
	switch {
	case spent >= 0:
	case r.replaying: // Nothing has been spent since the session was loaded.
		spent = 0
	default: // The agent has started counting from zero again.
		spent = total
	}
	r.meter.cost = total
	r.out.add(Cost{USD: spent, Total: total})
}

// readTokens reads the tokens of a turn, or of one model call, which Qwen puts on an empty chunk.
func (r *reader) readTokens(usage gjson.Result) {
	if !usage.IsObject() {
		return
	}
	r.meter.counted = true
	tokens := tokensOf(usage, r.quirks)
	if r.quirks.tokensAreTotals {
		before := r.meter.tokens
		r.meter.tokens = tokens
		tokens = Tokens{
			Input:  max(tokens.Input-before.Input, 0),
			Cached: max(tokens.Cached-before.Cached, 0),
			Output: max(tokens.Output-before.Output, 0),
		}
	}
	r.out.add(tokens)
}

// tokensOf reads a usage object. Agents differ on whether the input includes cached tokens, and on whether the output
// includes reasoning. The total that they report shows which is the case.
func tokensOf(usage gjson.Result, quirks quirks) Tokens {
	count := func(name string) int64 { return max(usage.Get(name).Int(), 0) }
	t := Tokens{Input: count("inputTokens"), Cached: count("cachedReadTokens"), Output: count("outputTokens")}
	total, cacheWrites, reasoning := count("totalTokens"), count("cachedWriteTokens"), count("thoughtTokens")
	inputAndOutput := t.Input + t.Output
	cachedIsInInput := total == inputAndOutput || total == inputAndOutput+reasoning
	reasoningIsApart := total == inputAndOutput+reasoning || total == inputAndOutput+reasoning+t.Cached+cacheWrites
	// Gemini leaves its reasoning out of both the output and the total. Another agent must have done the same if its
	// reasoning is larger than its output.
	reasoningIsOmitted := total == inputAndOutput && (quirks.omitsReasoning || reasoning > t.Output)
	if reasoningIsApart || reasoningIsOmitted {
		t.Output += reasoning
	}
	if cachedIsInInput {
		t.Input = max(t.Input-t.Cached, 0)
	} else {
		t.Input += cacheWrites
	}
	return t
}
