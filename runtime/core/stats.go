package core

import (
	"cmp"
	"fmt"
	"slices"
	"time"
)

// This file adds up the time and the money that a run has used.

// Spent is the usage of some agents. A total is nil if none of them reported it, and partial if only some did.
type Spent struct {
	USD           *float64 `json:"usd"`
	USDPartial    bool     `json:"usd_partial,omitempty"`
	Tokens        *int64   `json:"tokens"`
	TokensPartial bool     `json:"tokens_partial,omitempty"`
}

// Spent returns what the whole run has used.
func (r *Run) Spent() Spent { return SpentBy(r.Agents...) }

// SpentBy adds up what agents have used.
func SpentBy(agents ...*Agent) (s Spent) {
	var sum Usage
	var costIsMissing, tokensAreMissing bool
	for _, a := range agents {
		sum.add(a.Usage)
		if a.Worked > 0 { // An agent that has not finished a turn has nothing to report yet.
			costIsMissing = costIsMissing || !a.Usage.Priced
			tokensAreMissing = tokensAreMissing || !a.Usage.Counted
		}
	}
	if sum.Priced {
		s.USD = &sum.USD
		s.USDPartial = costIsMissing
	}
	if sum.Counted {
		s.Tokens = new(sum.Tokens())
		s.TokensPartial = tokensAreMissing
	}
	return s
}

// Cost returns the dollars as people read them: "$1.84", "≥ $1.84" or "unknown".
func (s Spent) Cost() string {
	if s.USD != nil && *s.USD > 0 && *s.USD < 0.005 { // With two decimals, it would read as nothing.
		return formatTotal(s.USD, s.USDPartial, "$%.4f")
	}
	return formatTotal(s.USD, s.USDPartial, "$%.2f")
}

// TokenCount returns the tokens as people read them.
func (s Spent) TokenCount() string { return formatTotal(s.Tokens, s.TokensPartial, "%d") }

func formatTotal[T int64 | float64](value *T, partial bool, format string) string {
	switch {
	case value == nil:
		return "unknown"
	case partial:
		format = "≥ " + format
	}
	return fmt.Sprintf(format, *value)
}

// Stats is where a run's time and money went.
type Stats struct {
	Trace      TraceID  `json:"trace_id"`
	Seconds    float64  `json:"wall_seconds"`
	Items      int      `json:"inbox_items"`
	Total      Totals   `json:"total"`
	ByRole     []Totals `json:"by_role"`
	ByProvider []Totals `json:"by_provider"`
	ByTask     []Totals `json:"by_task"`
}

// Totals is what the agents of one role, provider or task have used, or those of the whole run.
type Totals struct {
	Name   string  `json:"name"`
	Turns  int     `json:"turns"`
	Worked float64 `json:"worked_seconds"`
	// Waited is the time spent waiting for a person.
	Waited float64 `json:"waited_seconds"`
	Spent
	// Judged counts the tasks whose first attempt was by these agents, and that have been rejected or merged.
	// FirstPass counts those of them that were merged without a rejection.
	Judged    int `json:"tasks_judged"`
	FirstPass int `json:"first_pass"`
}

// Stats adds up the run's time and money, as of its latest event.
func (r *Run) Stats() Stats {
	end := cmp.Or(r.Ended, r.Updated)
	s := Stats{
		Trace:      r.Trace,
		Seconds:    end.Sub(r.Started).Seconds(),
		Items:      r.Counts.Items,
		Total:      totalsOf(r, "total", r.Agents),
		ByRole:     totalsBy(r, func(a *Agent) string { return string(a.Role) }),
		ByProvider: totalsBy(r, func(a *Agent) string { return a.Backend.Provider }),
		ByTask:     totalsBy(r, func(a *Agent) string { return string(a.Task) }),
	}
	// Some inbox items belong to no agent, so the run and each task have a count of their own for the time waited.
	s.Total.Waited = r.Waited.Seconds()
	for i := range s.ByTask {
		t := r.Task(TaskID(s.ByTask[i].Name))
		s.ByTask[i].Waited = t.Waited.Seconds()
	}
	return s
}

// totalsBy groups the agents by a name, and returns the totals of each group. Agents with an empty name are left out.
func totalsBy(r *Run, name func(*Agent) string) []Totals {
	var order []string
	groups := map[string][]*Agent{}
	for _, a := range r.Agents {
		if key := name(a); key != "" {
			groups[key] = append(groups[key], a)
			if len(groups[key]) == 1 {
				order = append(order, key)
			}
		}
	}
	list := make([]Totals, len(order))
	for i, key := range order {
		list[i] = totalsOf(r, key, groups[key])
	}
	return list
}

func totalsOf(r *Run, name string, agents []*Agent) Totals {
	var worked, waited time.Duration
	totals := Totals{Name: name, Spent: SpentBy(agents...)}
	for _, a := range agents {
		totals.Turns += a.Turns
		worked += a.Worked
		waited += a.Waited
		t := r.Task(a.Task)
		madeFirstAttempt := t != nil && len(t.Attempts) > 0 && t.Attempts[0].Agent == a.ID
		if madeFirstAttempt {
			rejected := slices.ContainsFunc(t.Attempts, func(at *Attempt) bool { return at.Rejection != nil })
			totals.Judged += oneIf(rejected || t.Stage == TaskDone)
			totals.FirstPass += oneIf(!rejected && t.Stage == TaskDone)
		}
	}
	totals.Worked, totals.Waited = worked.Seconds(), waited.Seconds()
	return totals
}
