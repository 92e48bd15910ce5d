package core

import (
	"fmt"
	"math"
	"slices"
	"strconv"
	"strings"
)

// cachedShare is what cached input costs, as a share of a tier's input price.
const cachedShare = 0.1

// Usage is what was spent. What no provider reported is unknown, not zero.
type Usage struct {
	USD     float64 `json:"usd,omitempty"`
	Priced  bool    `json:"priced,omitempty"` // USD is known
	Input   int64   `json:"input_tokens,omitempty"`
	Cached  int64   `json:"cached_tokens,omitempty"` // input that the provider read from its cache, not in Input
	Output  int64   `json:"output_tokens,omitempty"`
	Counted bool    `json:"counted,omitempty"` // the tokens are known
}

// Tokens is input and output together.
func (u Usage) Tokens() int64 { return u.Input + u.Cached + u.Output }

func (u *Usage) add(v Usage) {
	u.USD, u.Input, u.Cached, u.Output = u.USD+v.USD, u.Input+v.Input, u.Cached+v.Cached, u.Output+v.Output
	u.Priced, u.Counted = u.Priced || v.Priced, u.Counted || v.Counted
}

// AgentSpent is what an agent has used since its last report, and how full its window is.
type AgentSpent struct {
	Usage
	// FromPrice says that USD was worked out from the tier's price.
	FromPrice bool   `json:"from_price,omitempty"`
	Context   Window `json:"context,omitzero"`
}

func (f AgentSpent) apply(r *Run, e Event) {
	a := r.Agent(e.Agent)
	a.Usage.add(f.Usage)
	r.Usage.add(f.Usage)
	if !f.FromPrice {
		a.SessionCost += f.USD
	}
	if f.Context.Size > 0 && a.Turn != nil {
		a.Context = f.Context
	}
}

func (f AgentSpent) decide(d *decision) error {
	a := d.caller
	if a == nil || f.USD < 0 || f.Input < 0 || f.Output < 0 {
		return Invalidf("usage is an agent's, and is not negative")
	}
	if price := a.Backend.Price; price != nil && f.Counted && !f.Priced && a.SessionCost == 0 {
		f.USD = ((float64(f.Input)+cachedShare*float64(f.Cached))*price.Input + float64(f.Output)*price.Output) / 1e6
		f.Priced, f.FromPrice = true, true
	}
	d.onAgent(a, f)
	spending := func(a *Agent) bool { return a.Live() && a.Turn != nil && !a.Closed }
	if d.overBudget() && slices.ContainsFunc(d.live, spending) {
		d.exhaustBudget()
	}
	return nil
}

func (r *Run) overDollars() bool {
	return r.Settings.Limits.BudgetUSD > 0 && r.Usage.USD >= r.Settings.Limits.BudgetUSD
}

func (r *Run) overBudget() bool {
	return r.overDollars() || (r.Settings.Limits.BudgetTokens > 0 && r.Usage.Tokens() >= r.Settings.Limits.BudgetTokens)
}

// exhaustBudget stops the spending and asks. A turn that has made its closing call may end by itself.
func (d *decision) exhaustBudget() {
	if !slices.ContainsFunc(d.Inbox, isKind(BudgetItem)) {
		title := fmt.Sprintf("The budget is spent: %d of %d tokens", d.Usage.Tokens(), d.Settings.Limits.BudgetTokens)
		if d.overDollars() {
			title = fmt.Sprintf("The budget is spent: $%.2f of $%.2f", d.Usage.USD, d.Settings.Limits.BudgetUSD)
		}
		d.raise(Item{
			Kind:    BudgetItem,
			Title:   title,
			Options: []Option{Raise, Abort},
			Dollars: d.overDollars(),
			Detail: fmt.Sprintf(
				"%s of %d still to finish. To go on, raise with the new total.",
				plural(d.unfinished, "task"),
				len(d.Tasks),
			),
		})
	}
	for _, a := range d.live {
		if !a.Closed {
			d.cancelTurn(a)
		}
	}
}

// BudgetRaised records the new budgets.
type BudgetRaised struct {
	USD    float64 `json:"usd,omitempty"`
	Tokens int64   `json:"tokens,omitempty"`
}

func (f BudgetRaised) apply(r *Run, _ Event) {
	r.Settings.Limits.BudgetUSD, r.Settings.Limits.BudgetTokens = f.USD, f.Tokens
}

func (d *decision) answerBudget(item *Item, ans Answer) (func(), error) {
	if ans.Option == Abort {
		return func() { d.end(Cancelled, item.Title+".") }, nil
	}
	total, err := strconv.ParseFloat(strings.TrimPrefix(strings.TrimSpace(ans.Text), "$"), 64)
	if err != nil || math.IsNaN(total) || total > 1e15 {
		return nil, Invalidf("raise needs the new total as a plain number, such as 25 or 12.50, not %q", ans.Text)
	}
	raised, spent := BudgetRaised{d.Settings.Limits.BudgetUSD, int64(total)}, float64(d.Usage.Tokens())
	if item.Dollars {
		raised, spent = BudgetRaised{total, d.Settings.Limits.BudgetTokens}, d.Usage.USD
	}
	if total <= spent {
		return nil, Invalidf("the new total must be more than the %g already spent", spent)
	}
	return func() { d.onRun(raised) }, nil
}
