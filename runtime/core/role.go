package core

import (
	"cmp"
	"strings"
)

// Role is what an agent is for. It decides the agent's tools and rights.
type Role string

// The roles.
const (
	Planner    Role = "planner"
	Executor   Role = "executor"
	Reviewer   Role = "reviewer"
	Guardian   Role = "guardian"
	Summarizer Role = "summarizer"
	Developer  Role = "developer"
	Tester     Role = "tester"
)

// product is what an agent hands in with its closing call. closingRules.handleClosed acts on it.
type product int

const (
	productPlan product = iota + 1
	productAttempt
	productReview
	productSummary
	productTests
)

// reviewSubject is the work that a reviewing role is shown.
type reviewSubject int

const (
	subjectAttempt reviewSubject = iota + 1
	subjectBranch
)

// roleTraits is one row of the table of roles.
type roleTraits struct {
	product product
	// reviews is set if product is productReview.
	reviews reviewSubject
	// runs says that the role may run commands and fetch from the web.
	runs bool
	// helper is set for the summarizer. It serves another agent, its parent, which waits for it. Its turns do not count
	// against its task, it never waits for a message, and nobody is asked when it fails.
	helper bool
	// haltOptions are what a person can answer when an agent of this role cannot continue.
	haltOptions []Option
	// haltNote tells a person what such an agent is for, and what it means to accept the work without it.
	haltNote string
}

const guardianHaltNote = "The guardian reviews the whole result, once every task is merged and the checks have " +
	"passed. If you accept, the run ends without that review."

// taskHaltOptions are what a person can answer when the work on a task cannot continue.
var taskHaltOptions = []Option{Retry, Edit, Accept, Replan, Skip, Abort}

// roles is the table of everything in the core that differs by role. The rules ask it, and do not compare roles.
var roles = map[Role]roleTraits{
	Planner:   {product: productPlan, haltOptions: []Option{Retry, Abort}},
	Executor:  {product: productAttempt, runs: true, haltOptions: taskHaltOptions},
	Developer: {product: productAttempt, runs: true, haltOptions: taskHaltOptions},
	Reviewer:  {product: productReview, reviews: subjectAttempt, runs: true, haltOptions: taskHaltOptions},
	Guardian: {
		product: productReview, reviews: subjectBranch, runs: true,
		haltOptions: []Option{Retry, Accept, Abort}, haltNote: guardianHaltNote,
	},
	Tester:     {product: productTests, runs: true, haltOptions: []Option{Retry, Accept, Skip, Abort}},
	Summarizer: {product: productSummary, helper: true},
}

// Writes reports whether the role makes attempts at a task, as an executor does. A tester and a reviewer may write
// files too, but their workspaces are never merged.
func (r Role) Writes() bool { return roles[r].product == productAttempt }

// Runs reports whether the role may run commands and fetch from the web.
func (r Role) Runs() bool { return roles[r].runs }

// HasTrial reports whether an agent of this role may hand in commands for muster to run: see [Trial]. Its workspace
// must then be committed after each turn.
func (r Role) HasTrial() bool { return r.writesTests() || r.reviewsAttempt() }

func (r Role) writesTests() bool    { return roles[r].product == productTests }
func (r Role) plans() bool          { return roles[r].product == productPlan }
func (r Role) reviewsAttempt() bool { return roles[r].reviews == subjectAttempt }
func (r Role) reviewsBranch() bool  { return roles[r].reviews == subjectBranch }
func (r Role) isHelper() bool       { return roles[r].helper }

// roleSynonyms are other names that a person may use for the built-in agents.
var roleSynonyms = map[string]Role{"coordinator": Planner, "routa": Planner, "crafter": Executor, "gate": Reviewer}

// CanonicalName turns the name of an agent or a provider, as a person typed it, into the name that a run uses.
func CanonicalName(text string) string {
	text = strings.ToLower(strings.TrimSpace(text))
	return cmp.Or(string(roleSynonyms[text]), text)
}
