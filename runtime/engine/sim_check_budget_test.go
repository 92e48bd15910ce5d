package engine_test

import (
	"strconv"

	"github.com/muster/muster/runtime/core"
)

// budgetChecker compares what a run does with an account of its own.
type budgetChecker struct {
	*sim
	account account
}

// account adds up what the simulated agents have spent and what the person has allowed. It does not ask the core.
type account struct {
	usd, usdBudget       float64
	tokens, tokensBudget int64
}

func (a account) exhausted() bool {
	return (a.usdBudget > 0 && a.usd >= a.usdBudget) || (a.tokensBudget > 0 && a.tokens >= a.tokensBudget)
}

// checkEvent requires that nothing is prompted once a budget is spent, and that the person is not asked before then.
func (s *budgetChecker) checkEvent(e core.Event) {
	switch f := e.Data.(type) {
	case core.RunStarted:
		s.account = account{usdBudget: f.Settings.Limits.BudgetUSD, tokensBudget: f.Settings.Limits.BudgetTokens}
	case core.AgentSpent:
		s.account.usd += f.USD
		s.account.tokens += f.Input + f.Cached + f.Output
	case core.TurnEnded:
		s.account.tokens += f.Estimate.Input + f.Estimate.Cached + f.Estimate.Output
	case core.ItemAnswered:
		if f.Option != core.Raise {
			return
		}
		total, err := strconv.ParseFloat(f.Text, 64)
		s.must(err)
		if s.run.Item(f.Item).Dollars {
			s.account.usdBudget = total
		} else {
			s.account.tokensBudget = int64(total)
		}
	case core.TurnStarted:
		s.require(!s.account.exhausted(), "budget", "%s is prompted with %+v", e.Agent, s.account)
	case core.ItemOpened:
		// The core also puts a small price on estimated tokens, which the account leaves out.
		nearly := s.account
		nearly.usd += 0.5
		s.require(f.Kind != core.BudgetItem || nearly.exhausted(), "budget", "more is asked for with %+v", s.account)
	}
}
