package acp

import (
	"math"
	"strings"

	"github.com/tidwall/gjson"
)

// usageTotals is what an agent has reported of its spending so far. A cost is a running total, and so are some
// agents' tokens. The handler is given the difference from the last total.
type usageTotals struct {
	cost            float64 // cost is the last running total, in dollars.
	tokens          Tokens  // tokens is the last running total, if the agent reports one.
	sawTokensInTurn bool    // The agent has reported tokens during the present turn.
}

// readUsage reads ACP's usage_update, which says how full the context window is and what the session has cost.
func (r *reader) readUsage(update gjson.Result) {
	if size := update.Get("size").Int(); size > 0 {
		r.out.add(Context{Used: update.Get("used").Int(), Size: size})
	}
	if strings.EqualFold(update.Get("cost.currency").Str, "USD") {
		r.readCost(update.Get("cost.amount"))
	}
}

// readCost reads the session's running total, in dollars.
func (r *reader) readCost(amount gjson.Result) {
	total := amount.Num
	if amount.Type != gjson.Number || total < 0 || math.IsInf(total, 0) {
		return
	}
	var spent float64
	switch {
	case total >= r.usage.cost:
		spent = total - r.usage.cost
	case r.replaying: // The total has fallen while the session is being loaded, so nothing has been spent yet.
		spent = 0
	default: // The agent has started counting from zero again.
		spent = total
	}
	r.usage.cost = total
	r.out.add(Cost{USD: spent, Total: total})
}

// readTokens reads a usage object. Most agents send one at the end of a turn. Qwen sends one for each model call.
func (r *reader) readTokens(usage gjson.Result) {
	if !usage.IsObject() {
		return
	}
	r.usage.sawTokensInTurn = true
	tokens := tokensOf(usage, r.quirks)
	if r.quirks.tokensAreTotals {
		before := r.usage.tokens
		r.usage.tokens = tokens
		tokens = Tokens{
			Input:  max(tokens.Input-before.Input, 0),
			Cached: max(tokens.Cached-before.Cached, 0),
			Output: max(tokens.Output-before.Output, 0),
		}
	}
	r.out.add(tokens)
}

// tokensOf converts a usage object. Agents differ on whether the input includes cached tokens, and on whether the
// output includes reasoning. The total that they report shows which is the case.
func tokensOf(usage gjson.Result, quirks quirks) Tokens {
	count := func(name string) int64 { return max(usage.Get(name).Int(), 0) }
	t := Tokens{Input: count("inputTokens"), Cached: count("cachedReadTokens"), Output: count("outputTokens")}
	total := count("totalTokens")
	cacheWrites := count("cachedWriteTokens")
	reasoning := count("thoughtTokens")

	inputAndOutput := t.Input + t.Output
	cachedIsInInput := total == inputAndOutput || total == inputAndOutput+reasoning
	reasoningIsOnlyInTotal := total == inputAndOutput+reasoning || total == inputAndOutput+reasoning+t.Cached+cacheWrites
	// Gemini leaves its reasoning out of both the output and the total. Another agent must have done the same if its
	// reasoning is larger than its output.
	reasoningIsOmitted := total == inputAndOutput && (quirks.omitsReasoning || reasoning > t.Output)
	if reasoningIsOnlyInTotal || reasoningIsOmitted {
		t.Output += reasoning
	}
	if cachedIsInInput {
		t.Input = max(t.Input-t.Cached, 0)
	} else {
		t.Input += cacheWrites
	}
	return t
}
