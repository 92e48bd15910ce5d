package acp

import (
	"math"
	"strings"

	"github.com/tidwall/gjson"
)

// meter turns what an agent reports of its spending into increments.
type meter struct {
	cost    float64 // the last running total
	counted bool    // tokens have been reported in this turn
}

// usage takes a usage_update.
func (r *reader) usage(u gjson.Result) {
	if size := u.Get("size").Int(); size > 0 {
		r.out.add(Context{Used: u.Get("used").Int(), Size: size})
	}
	if strings.EqualFold(u.Get("cost.currency").Str, "USD") {
		r.cost(u.Get("cost.amount"))
	}
}

// cost takes the session's running total, in dollars.
func (r *reader) cost(amount gjson.Result) {
	total := amount.Num
	if amount.Type != gjson.Number || total < 0 || math.IsInf(total, 0) {
		return
	}
	spent := total - r.meter.cost
	switch {
	case spent >= 0:
	case r.replaying: // nothing has been spent since the session was loaded
		spent = 0
	default: // the agent has begun to count anew
		spent = total
	}
	r.meter.cost = total
	r.out.add(Cost{USD: spent, Total: total})
}

// callUsage takes the tokens of one model call, which Qwen puts on an empty chunk.
func (r *reader) callUsage(usage gjson.Result) {
	if usage.IsObject() {
		r.meter.counted = true
		r.out.add(tokensOf(usage))
	}
}

// tokensOf reads a usage object. Agents differ on whether cached tokens are part
// of the input and reasoning part of the output; their total tells which.
func tokensOf(usage gjson.Result) Tokens {
	count := func(name string) int64 { return max(usage.Get(name).Int(), 0) }
	t := Tokens{Input: count("inputTokens"), Cached: count("cachedReadTokens"), Output: count("outputTokens")}
	total, written, reasoning := count("totalTokens"), count("cachedWriteTokens"), count("thoughtTokens")
	if total == t.Input+t.Output+reasoning || total == t.Input+t.Output+reasoning+t.Cached+written {
		t.Output += reasoning
	}
	if total == t.Input+t.Output {
		t.Input = max(t.Input-t.Cached, 0)
	} else {
		t.Input += written
	}
	return t
}
