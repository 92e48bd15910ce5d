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
// It sees the run as it was just before the event.
func (s *budgetChecker) checkEvent(e core.Event) {
	switch fact := e.Data.(type) {
	case core.RunStarted:
		s.account = account{usdBudget: fact.Settings.Limits.BudgetUSD, tokensBudget: fact.Settings.Limits.BudgetTokens}
	case core.AgentSpent:
		s.account.usd += fact.USD
		s.account.tokens += fact.Input + fact.Cached + fact.Output
	case core.TurnEnded:
		s.account.tokens += fact.Estimate.Input + fact.Estimate.Cached + fact.Estimate.Output
	case core.ItemAnswered:
		if fact.Option != core.Raise {
			return
		}
		total, err := strconv.ParseFloat(fact.Text, 64)
		s.must(err)
		if s.run.Item(fact.Item).InDollars {
			s.account.usdBudget = total
		} else {
			s.account.tokensBudget = int64(total)
		}
	case core.TurnStarted:
		s.require(!s.account.exhausted(), "budget", "%s is prompted with %+v", e.Agent, s.account)
	case core.ItemOpened:
		// The core also puts a small price on estimated tokens, which the account leaves out.
		withMargin := s.account
		withMargin.usd += 0.5
		if fact.Kind == core.BudgetItem {
			s.require(withMargin.exhausted(), "budget", "more is asked for with %+v", s.account)
		}
	}
}
