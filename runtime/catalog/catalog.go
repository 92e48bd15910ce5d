// Package catalog describes the runs of every repository on the machine, without starting any daemon.
//
// Each daemon keeps one file for each of its runs in the folder "catalog" of its state folder. The file has two lines
// of JSON: a short [Run], which is all that the home screen reads, and the run's whole core.Status. The files are
// derived from the store, and a daemon writes again any that are missing.
package catalog

import (
	"cmp"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"github.com/muster/muster/runtime/core"
	"github.com/muster/muster/runtime/text"
)

// maxTitle is how many characters of a run's goal are kept as its title.
const maxTitle = 200

// Run is a short description of a run or a conversation.
type Run struct {
	// Repository is the top folder of the run's checkout.
	Repository string `json:"-"`

	Trace   core.TraceID    `json:"trace_id"`
	Title   string          `json:"title"`
	State   core.RunState   `json:"state"`
	Paused  core.PauseCause `json:"paused_by,omitempty"`
	Branch  string          `json:"branch,omitempty"`
	Tip     core.Commit     `json:"tip,omitempty"`
	Tasks   int             `json:"tasks"`  // The run has this many tasks.
	Merged  int             `json:"merged"` // This many of them are merged.
	Flags   []core.Flag     `json:"flags,omitempty"`
	Applied bool            `json:"applied,omitempty"`
	// Unread says that a conversation has a reply that the user has not seen.
	Unread  bool       `json:"unread,omitempty"`
	Started time.Time  `json:"started"`
	Ended   time.Time  `json:"ended,omitzero"`
	Spent   core.Spent `json:"spent"`
	// Size is the size of the run's change, which is measured soon after the run ends.
	Size Size `json:"size,omitzero"`
	// PullRequest is a label such as "PR #12 green".
	PullRequest string              `json:"pull_request,omitempty"`
	Waits       []core.ProviderWait `json:"provider_waits,omitempty"`
	// Proven and Unproven count the merged tasks that needed a proof.
	Proven   int               `json:"proven,omitempty"`
	Unproven int               `json:"unproven,omitempty"`
	Inbox    []core.InboxEntry `json:"inbox,omitempty"`
}

// Size is the size of a run's change up to the commit Tip.
type Size struct {
	Tip     core.Commit `json:"tip"`
	Files   int         `json:"files"`
	Added   int         `json:"added"`
	Removed int         `json:"removed"`
}

func summarize(s core.Status) Run {
	run := Run{
		Trace:   s.Trace,
		Title:   text.Line(s.Goal, maxTitle),
		State:   s.State,
		Paused:  s.Paused,
		Branch:  s.Branch,
		Tip:     s.Tip,
		Tasks:   len(s.Tasks),
		Merged:  s.Merged(),
		Flags:   s.Flags,
		Applied: s.Applied,
		Unread:  s.Unread,
		Started: s.Started,
		Ended:   s.Ended,
		Spent:   s.Spent,
		Waits:   s.ProviderWaits,
	}
	if s.PR != nil {
		run.PullRequest = s.PR.Label()
	}
	for _, task := range s.Tasks {
		if task.Status != core.TaskDone || task.Proof == nil {
			continue
		}
		switch task.Proof.State {
		case core.ProofProven:
			run.Proven++
		case core.ProofUnproven:
			run.Unproven++
		}
	}
	return run
}

// needsDaemon reports whether the run is in a state that requires a running daemon. A run that has ended, is paused or
// waits for the next message of a conversation stays in its state without a daemon.
func (r Run) needsDaemon() bool {
	return !r.State.Ended() && r.State != core.Waiting && r.Paused == ""
}

// Repository is a checkout in which muster has been used.
type Repository struct {
	Path string
	Runs []Run // The newest run comes first.
}

// Machine holds every repository, sorted by name. Its slices are shared, and must not be changed.
type Machine struct{ Repositories []Repository }

// Item is an inbox item with the repository that it belongs to.
type Item struct {
	core.InboxEntry
	Repository string `json:"repository,omitempty"`
}

// Inbox returns the items of all repositories, the most urgent first.
func (m Machine) Inbox() []Item {
	var entries []core.InboxEntry
	repositoryOf := map[core.TraceID]string{}
	for _, repository := range m.Repositories {
		for _, run := range repository.Runs {
			if len(run.Inbox) > 0 {
				entries = append(entries, run.Inbox...)
				repositoryOf[run.Trace] = repository.Path
			}
		}
	}
	core.SortInbox(entries)
	items := make([]Item, len(entries))
	for i, entry := range entries {
		items[i] = Item{InboxEntry: entry, Repository: repositoryOf[entry.Trace]}
	}
	return items
}

// Names returns a short name for each repository's path. That is the name of its folder, with as many parent folders
// as it takes to tell it from the others.
func (m Machine) Names() map[string]string {
	names := map[string]string{}
	for _, repository := range m.Repositories {
		name, parent := filepath.Base(repository.Path), filepath.Dir(repository.Path)
		hasSameEnding := func(other Repository) bool {
			return other.Path != repository.Path && strings.HasSuffix(other.Path, string(filepath.Separator)+name)
		}
		// The name grows until no other path ends with it, or until the parent is the root.
		for parent != filepath.Dir(parent) && slices.ContainsFunc(m.Repositories, hasSameEnding) {
			name = filepath.Join(filepath.Base(parent), name)
			parent = filepath.Dir(parent)
		}
		names[repository.Path] = name
	}
	return names
}

func byName(a, b Repository) int {
	return cmp.Or(cmp.Compare(filepath.Base(a.Path), filepath.Base(b.Path)), cmp.Compare(a.Path, b.Path))
}
