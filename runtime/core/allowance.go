package core

// assumedPrice is used where a provider reports no cost and its tier has no price, so that a budget in dollars still
// has an effect. It is about what a mid-priced model costs.
var assumedPrice = Price{Input: 3, Output: 15}

// minBudgetShare is the smallest fraction of a budget that a turn gets, as long as that much is left. Without it, the
// shares would shrink for ever as the budget runs out.
const minBudgetShare = 0.1

// Allowance is one agent's share of what is left of the run's budgets. A figure of zero sets no limit.
type Allowance struct {
	USD    float64 `json:"usd,omitempty"`
	Tokens int64   `json:"tokens,omitempty"`
	// Price turns an estimate of tokens into dollars.
	Price Price `json:"price,omitzero"`
}

// ExceededBy reports whether an estimate of what a turn has used is more than the allowance.
func (a Allowance) ExceededBy(estimate Usage) bool {
	overTokens := a.Tokens > 0 && estimate.Tokens() > a.Tokens
	overDollars := a.USD > 0 && a.Price.cost(estimate) > a.USD
	return overTokens || overDollars
}

// allowanceFor divides what is left of the budgets between the agents that may work at once.
func (r *Run) allowanceFor(a *Agent) Allowance {
	limits := r.Settings.Limits
	if limits.BudgetUSD == 0 && limits.BudgetTokens == 0 {
		return Allowance{}
	}
	// An agent that works on the whole run, such as the planner, gets all that is left. An executor whose process is
	// started early has no task yet, so it is recognised by its role.
	agents := 1
	if a.Task != "" || a.Role.Writes() {
		agents = max(1, min(limits.Parallel, r.unfinished))
	}
	// A share is at least one cent or one token, because zero would mean that there is no limit.
	const oneCent, oneToken = 0.01, 1
	used := r.budgetUsed()
	dollars := budgetShare(limits.BudgetUSD, used.USD, agents, oneCent)
	tokens := budgetShare(float64(limits.BudgetTokens), float64(used.Tokens), agents, oneToken)
	return Allowance{USD: dollars, Tokens: int64(tokens), Price: a.price()}
}

// budgetShare returns one agent's share of what is left of a budget, and at least minimum. It returns 0 if there is no
// budget.
func budgetShare(budget, used float64, agents int, minimum float64) float64 {
	if budget == 0 {
		return 0
	}
	left := budget - used
	equalShare := left / float64(agents)
	guaranteedShare := min(left, minBudgetShare*budget)
	return max(equalShare, guaranteedShare, minimum)
}

// price returns the price of the agent's backend, or assumedPrice if it has none.
func (a *Agent) price() Price {
	if a.Backend.Price != nil {
		return *a.Backend.Price
	}
	return assumedPrice
}

// BudgetUse is an amount in the two units of the budgets.
type BudgetUse struct {
	USD    float64 `json:"usd,omitempty"`
	Tokens int64   `json:"tokens,omitempty"`
}

// budgetUsed returns what counts against the budgets: what was reported, and an estimate of the rest.
func (r *Run) budgetUsed() BudgetUse {
	return BudgetUse{USD: r.Usage.USD + r.Estimated.USD, Tokens: r.Usage.Tokens() + r.Estimated.Tokens}
}

// addEstimate counts tokens that a provider has used and not reported.
func (r *Run) addEstimate(a *Agent, tokens Usage) {
	r.Estimated.Tokens += tokens.Tokens()
	r.addEstimatedCost(a, tokens)
}

// addEstimatedCost counts the cost of tokens, unless the agent's provider reports its cost.
func (r *Run) addEstimatedCost(a *Agent, tokens Usage) {
	if a.SessionCost == 0 {
		cost := a.price().cost(tokens)
		a.EstimatedUSD += cost
		r.Estimated.USD += cost
	}
}

// dropEstimatedCost takes back the estimate of an agent's cost, once its provider has reported the true total.
func (r *Run) dropEstimatedCost(a *Agent) {
	r.Estimated.USD = max(r.Estimated.USD-a.EstimatedUSD, 0)
	a.EstimatedUSD = 0
}
