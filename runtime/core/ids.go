package core

import "strings"

// This file has the types of the ids that the core uses.

// shortIDLength is how many characters of a long id people see and type.
const shortIDLength = 8

// TraceID names a run. It is 32 hex digits.
type TraceID string

// Short returns the prefix that people see and type.
func (t TraceID) Short() string { return string(t[:min(len(t), shortIDLength)]) }

// Branch returns the usual name of the run's git branch. Run.Branch has the actual name, which may differ.
func (t TraceID) Branch() string { return "muster/" + t.Short() }

// ItemID names an inbox item: the run's short id, a dash and a number.
type ItemID string

// Run returns the prefix of the run that the item belongs to.
func (id ItemID) Run() string {
	prefix, _, _ := strings.Cut(string(id), "-")
	return prefix
}

type (
	// Seq is an event's place in its run's log, from 1.
	Seq uint64
	// TaskID is chosen by the plan. It can be almost any text, so it must never be used in a path or a git ref.
	TaskID string
	// AgentID names an agent within a run, and its transcript.
	AgentID string
	// JobID names a job within a run, and a check's transcript.
	JobID string
	// SubscriptionID names a subscription.
	SubscriptionID string
	// ArtifactID is the hash of an artifact's content.
	ArtifactID string
	// Commit is a git commit id.
	Commit string
	// Tree is a git tree id.
	Tree string
)

// Point is a commit with its tree. A check's result belongs to the tree, and a branch points at the commit.
type Point struct {
	Commit Commit `json:"commit"`
	Tree   Tree   `json:"tree"`
}

// Actor says who caused an event: "muster", an agent's id, a person such as "person:ada", or an A2A client, whose
// name starts with "a2a:".
type Actor string

// Muster is the actor of everything that follows from the rules.
const Muster Actor = "muster"

// Person returns the actor for someone at the UI or the command line.
func Person(name string) Actor { return Actor("person:" + name) }

// Name returns the actor as people read it. For a person, that is just their name.
func (a Actor) Name() string { return strings.TrimPrefix(string(a), "person:") }
