package tui

import (
	"cmp"
	"sort"
	"strings"
	"time"

	"github.com/muster/muster/runtime/core"
	"github.com/muster/muster/tui/feed"
)

// talk is what the log knows of each agent's conversation and its transcript does not show:
// messages, and what was said in a call of one of muster's tools.
type talk struct {
	asides    map[string][]feed.Aside // by agent
	names     map[string]string       // by agent: what its pane is called
	executors map[core.TaskID]string
	early     map[core.TaskID][]feed.Aside // for an executor that is not yet hired
}

func newTalk() talk {
	return talk{map[string][]feed.Aside{}, map[string]string{}, map[core.TaskID]string{}, map[core.TaskID][]feed.Aside{}}
}

func (t *talk) name(agent string) string { return cmp.Or(t.names[agent], agent) }

func (t *talk) hear(e core.Event) {
	agent := string(e.Agent)
	say := func(agent, who, text string, points ...feed.Point) {
		aside := feed.Aside{At: e.Time, Who: who, Text: text, Points: points}
		if agent == "" {
			t.early[e.Task] = append(t.early[e.Task], aside)
		} else {
			t.asides[agent] = append(t.asides[agent], aside)
		}
	}
	switch f := e.Data.(type) {
	case core.AgentCreated:
		t.hire(e, f)
	case core.MessageSent:
		said := f.Type + " " + string(f.Payload)
		say(f.From, "→ "+t.name(f.To), said)
		say(agent, "← "+t.name(f.From), said)
	case core.MailPosted:
		if said, ok := strings.CutPrefix(f.Text, "The person says:\n"); ok {
			say(agent, "← "+string(e.Actor), said)
		} else {
			say(agent, "← muster", f.Text)
		}
	case core.ItemOpened:
		if f.Kind == core.QuestionItem && agent != "" {
			say(agent, "asks", f.Detail)
		}
	case core.ReportSubmitted:
		say(agent, "reports", f.Summary)
	case core.ReviewSubmitted:
		say(agent, string(f.Verdict)+"s", f.Summary, points(f.Criteria, f.Findings)...)
	case core.TaskRejected:
		if executor := t.executors[e.Task]; executor != "" {
			say(executor, "← rejected", f.Summary, points(nil, f.Findings)...)
		}
	}
}

func (t *talk) hire(e core.Event, hired core.AgentCreated) {
	agent := string(e.Agent)
	if hired.Role.Writes() {
		t.names[agent], t.executors[e.Task], t.asides[agent] = string(e.Task), agent, t.early[e.Task]
		delete(t.early, e.Task)
	} else if e.Task != "" {
		t.names[agent] = string(e.Task) + "'s " + hired.Name
	}
}

func points(criteria []core.Criterion, findings []core.Finding) (points []feed.Point) {
	for _, c := range criteria {
		points = append(points, feed.Point{Holds: c.Met, Text: c.Evidence})
	}
	for _, f := range findings {
		points = append(points, feed.Point{Text: f.String()})
	}
	return points
}

func (t *talk) asidesUntil(agent string, at time.Time) []feed.Aside {
	all := t.asides[agent]
	return all[:sort.Search(len(all), func(i int) bool { return all[i].At.After(at) })]
}
