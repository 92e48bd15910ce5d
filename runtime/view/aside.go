package view

import (
	"cmp"
	"sort"
	"strings"
	"time"

	"github.com/muster/muster/runtime/core"
)

// Aside is a line that a pane shows although the agent's transcript does not have it in that form. It is a message to
// the agent, what the agent said in a call of one of muster's tools, or news such as the rejection of its work.
type Aside struct {
	At time.Time
	// Who is the label in front of Text, such as "from muster", "reports" or [You].
	Who, Text string
	Points    []Point
}

// You is the value of Aside.Who for what the person says in a conversation.
const You = "you"

// Point is one judgement in a review. Holds is true for a criterion that is met, and false for any other point.
type Point struct {
	Holds bool
	Text  string
}

// Asides returns an agent's asides up to a time.
func (h *History) Asides(agent core.AgentID, until time.Time) []Aside {
	all := entry(h.agents, agent).asides
	return all[:sort.Search(len(all), func(i int) bool { return all[i].At.After(until) })]
}

// FullName returns the name of an agent for places that do not show its task. An executor is named by its task. Any
// other agent is named by its label, and by its task if it has one. If the history has no such agent, the result is the
// id.
func (h *History) FullName(agent core.AgentID) string {
	return cmp.Or(entry(h.agents, agent).fullName, string(agent))
}

// addAsides records the asides that an event gives rise to. It also keeps track of the agents' names and queued
// messages, on which later asides depend.
func (h *History) addAsides(e core.Event) {
	task := entry(h.tasks, e.Task)
	// If the agent is empty, add keeps the aside for the task's future executor.
	add := func(agent core.AgentID, who, text string, points ...Point) {
		asides := &task.earlyAsides
		if agent != "" {
			asides = &entry(h.agents, agent).asides
		}
		*asides = append(*asides, Aside{At: e.Time, Who: who, Text: text, Points: points})
	}
	switch fact := e.Data.(type) {
	case core.AgentCreated:
		h.addAgent(e, fact)
	case core.MessageSent:
		from := core.AgentID(fact.From)
		said := fact.Type + " " + string(fact.Payload)
		add(from, "to "+h.FullName(core.AgentID(fact.To)), said)
		add(e.Agent, "from "+h.FullName(from), said)
	case core.MailPosted:
		// An older log has no field Said. There, this prefix marks the person's words.
		said, hasPrefix := strings.CutPrefix(fact.Text, "The person says:\n")
		if hasPrefix || fact.Said != "" {
			add(e.Agent, "from "+e.Actor.Name(), cmp.Or(fact.Said, said)+attachmentNote(fact.Attachments))
		} else {
			add(e.Agent, "from muster", fact.Text)
		}
	case core.ChatMessageSent:
		agent := entry(h.agents, e.Agent)
		agent.queued = append(agent.queued, fact.Said+attachmentNote(fact.Attachments))
		if !agent.inTurn {
			agent.dequeue(len(agent.queued), e.Time)
		}
	case core.TurnStarted:
		agent := entry(h.agents, e.Agent)
		agent.inTurn = true
		inPrompt := len(agent.queued) - fact.Leave // The other messages wait for a later prompt.
		agent.dequeue(inPrompt, e.Time)
	case core.TurnEnded:
		entry(h.agents, e.Agent).inTurn = false
	case core.SteeringEnded:
		if fact.Taken { // The provider has taken one message into the running turn.
			entry(h.agents, e.Agent).dequeue(1, e.Time)
		}
	case core.MailWithdrawn:
		entry(h.agents, e.Agent).queued = nil
		add(e.Agent, "muster", "The messages that were still queued have been taken back.")
	case core.ChatRewound, core.ChatMoved:
		add(e.Agent, "muster", e.Describe())
	case core.AgentAsked:
		add(e.Agent, "asked by "+e.Actor.Name(), fact.Text)
	case core.ItemOpened:
		if fact.Kind == core.QuestionItem && e.Agent != "" {
			add(e.Agent, "asks", fact.Detail)
		}
	case core.ReportSubmitted:
		add(e.Agent, "reports", fact.Summary)
	case core.ReviewSubmitted:
		verb := string(fact.Verdict) + "s" // For example, "approve" becomes "approves".
		add(e.Agent, verb, fact.Summary, points(fact.Criteria, fact.Findings)...)
	case core.TaskRejected:
		if task.executor != "" {
			add(task.executor, "rejected", fact.Summary, points(nil, fact.Findings)...)
		}
	}
}

// dequeue turns up to count of the person's queued messages into asides. A message is shown at the time when the agent
// got it, so that it does not split the reply to an earlier one.
func (a *agentHistory) dequeue(count int, at time.Time) {
	for ; count > 0 && len(a.queued) > 0; count-- {
		a.asides = append(a.asides, Aside{At: at, Who: You, Text: a.queued[0]})
		a.queued = a.queued[1:]
	}
}

func attachmentNote(attachments []core.Attachment) string {
	var note strings.Builder
	for _, attachment := range attachments {
		note.WriteString("\n[attached: " + attachment.Name + "]")
	}
	return note.String()
}

// addAgent records the names of a new agent. An executor also gets the asides that were waiting for its task.
func (h *History) addAgent(e core.Event, created core.AgentCreated) {
	agent, task := entry(h.agents, e.Agent), entry(h.tasks, e.Task)
	agent.label = agentLabel(e.Agent, created.Name, created.Role)
	switch {
	case e.Task == "":
		agent.fullName = agent.label
	case created.Role.Writes():
		agent.fullName = string(e.Task)
		agent.asides, task.earlyAsides = task.earlyAsides, nil
		task.executor = e.Agent
	default:
		agent.fullName = string(e.Task) + "'s " + agent.label
	}
}

func points(criteria []core.Criterion, findings []core.Finding) []Point {
	var all []Point
	for _, criterion := range criteria {
		all = append(all, Point{Holds: criterion.Met, Text: criterion.Evidence})
	}
	for _, finding := range findings {
		all = append(all, Point{Text: finding.String()})
	}
	return all
}
