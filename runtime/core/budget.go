package core

import (
	"fmt"
	"math"
	"slices"
	"strconv"
	"strings"

	"github.com/muster/muster/runtime/text"
)

// This file counts what agents use, and stops a run that has spent its budget.

// cachedShare is what cached input costs, as a share of a tier's input price.
const cachedShare = 0.1

// maxBudget is the largest total that a person may give. It keeps a budget in tokens well within an int64.
const maxBudget = 1e15

// Usage is what was spent. A figure that no provider reported is unknown, which is not the same as zero.
type Usage struct {
	USD float64 `json:"usd,omitempty"`
	// Priced says that USD is known.
	Priced bool  `json:"priced,omitempty"`
	Input  int64 `json:"input_tokens,omitempty"`
	// Cached is the input that the provider read from its cache. It is not part of Input.
	Cached int64 `json:"cached_tokens,omitempty"`
	Output int64 `json:"output_tokens,omitempty"`
	// Counted says that the numbers of tokens are known.
	Counted bool `json:"counted,omitempty"`
}

// Tokens returns the input, the cached input and the output together.
func (u Usage) Tokens() int64 { return u.Input + u.Cached + u.Output }

func (u *Usage) add(v Usage) {
	u.USD += v.USD
	u.Input += v.Input
	u.Cached += v.Cached
	u.Output += v.Output
	u.Priced = u.Priced || v.Priced
	u.Counted = u.Counted || v.Counted
}

// cost returns what a usage costs at this price, in dollars.
func (p Price) cost(u Usage) float64 {
	input := float64(u.Input) + cachedShare*float64(u.Cached)
	const tokensPerPriceUnit = 1e6 // A price is given per million tokens.
	return (input*p.Input + float64(u.Output)*p.Output) / tokensPerPriceUnit
}

// AgentSpent is what an agent has used since its last report, and how full its context window is.
type AgentSpent struct {
	Usage
	// FromPrice says that USD was calculated from the tier's price, and not reported by the provider.
	FromPrice bool   `json:"from_price,omitempty"`
	Context   Window `json:"context,omitzero"`
}

func (f AgentSpent) apply(r *Run, e Event) {
	a := r.Agent(e.Agent)
	a.Usage.add(f.Usage)
	r.Usage.add(f.Usage)
	// A cost that was calculated from the tier's price is in the usage already, and needs no case here.
	switch {
	case !f.Priced: // No cost is known, so the budget counts an estimate.
		r.addEstimatedCost(a, f.Usage)
	case !f.FromPrice: // The provider has reported the cost, which replaces any estimate.
		a.SessionCost += f.USD
		r.dropEstimatedCost(a)
	}
	// A report that arrives between turns may describe a context that has since been compacted or dropped.
	if f.Context.Size > 0 && a.Turn != nil {
		a.Context = f.Context
	}
}

func (f AgentSpent) decide(d *rules) error {
	a := d.caller
	isNegative := f.USD < 0 || f.Input < 0 || f.Output < 0 || f.Cached < 0
	if a == nil || isNegative {
		return Invalidf("usage is an agent's, and is not negative")
	}
	providerReportsCost := f.Priced || a.SessionCost != 0
	if price := a.Backend.Price; price != nil && f.Counted && !providerReportsCost {
		f.USD, f.Priced, f.FromPrice = price.cost(f.Usage), true, true
	}
	d.emitForAgent(a, f)
	spending := func(a *Agent) bool { return a.Live() && a.Turn != nil && !a.MadeClosingCall }
	if d.budget.spent() && slices.ContainsFunc(d.run.live, spending) {
		d.budget.stopSpending()
	}
	return nil
}

// BudgetRaised records the new budgets.
type BudgetRaised struct {
	USD    float64 `json:"usd,omitempty"`
	Tokens int64   `json:"tokens,omitempty"`
}

func (f BudgetRaised) apply(r *Run, _ Event) {
	r.Settings.Limits.BudgetUSD, r.Settings.Limits.BudgetTokens = f.USD, f.Tokens
}

// budgetRules stop a run that has spent its budget, until a person raises it.
type budgetRules struct {
	*decision
	inbox     *inboxRules
	agents    *agentRules
	lifecycle *lifecycleRules
}

// spent reports whether either budget is used up.
func (b *budgetRules) spent() bool {
	tokens := b.run.Settings.Limits.BudgetTokens
	return b.dollarsSpent() || (tokens > 0 && b.run.budgetUsed().Tokens >= tokens)
}

func (b *budgetRules) dollarsSpent() bool {
	dollars := b.run.Settings.Limits.BudgetUSD
	return dollars > 0 && b.run.budgetUsed().USD >= dollars
}

// stopSpending asks a person for more, and cancels the turns in progress. A turn that has made its closing call is
// about to end, so it is left to finish.
func (b *budgetRules) stopSpending() {
	if !b.run.Inbox.has(BudgetItem) {
		b.ask()
	}
	for _, a := range b.run.live {
		if !a.MadeClosingCall {
			b.agents.cancelTurn(a)
		}
	}
}

func (b *budgetRules) ask() {
	used, limits := b.run.budgetUsed(), b.run.Settings.Limits
	title := fmt.Sprintf("The budget is spent: %d of %d tokens", used.Tokens, limits.BudgetTokens)
	if b.dollarsSpent() {
		title = fmt.Sprintf("The budget is spent: $%.2f of $%.2f", used.USD, limits.BudgetUSD)
	}
	detail := fmt.Sprintf("%s of %d still to finish. To go on, raise with the new total.",
		text.Count(b.run.unfinished, "task"), len(b.run.Tasks))
	partlyEstimated := b.run.Estimated.Tokens > 0
	if b.dollarsSpent() {
		partlyEstimated = b.run.Estimated.USD >= 0.01 // Less than a cent is not worth mentioning.
	}
	if partlyEstimated {
		detail += "\n\nA part of this is an estimate, because a provider did not report all that it used."
	}
	b.inbox.open(Item{
		Kind:      BudgetItem,
		Title:     title,
		Detail:    detail,
		Options:   []Option{Raise, Abort},
		InDollars: b.dollarsSpent(),
	})
}

func (b *budgetRules) answer(item *Item, ans Answer) (func(), error) {
	if ans.Option == Abort {
		return func() { b.lifecycle.end(Cancelled, item.Title+".") }, nil
	}
	number := strings.TrimPrefix(strings.TrimSpace(ans.Text), "$")
	total, err := strconv.ParseFloat(number, 64)
	if err != nil || math.IsNaN(total) || total > maxBudget {
		return nil, Invalidf("raise needs the new total as a plain number, such as 25 or 12.50, not %q", ans.Text)
	}
	limits := b.run.Settings.Limits
	raised, spent := BudgetRaised{USD: limits.BudgetUSD, Tokens: int64(total)}, float64(b.run.budgetUsed().Tokens)
	if item.InDollars {
		raised, spent = BudgetRaised{USD: total, Tokens: limits.BudgetTokens}, b.run.budgetUsed().USD
	}
	if total <= spent {
		return nil, Invalidf("the new total must be more than the %g already spent", spent)
	}
	return func() { b.emitForRun(raised) }, nil
}
