package home

import (
	"cmp"
	"fmt"
	"slices"
	"time"

	"github.com/muster/muster/runtime/catalog"
	"github.com/muster/muster/runtime/core"
	"github.com/muster/muster/tui/ui"
)

// maxEarlier is how many of the runs that the person has already seen are listed without a filter.
const maxEarlier = 10

// section is a part of the list. Sections are shown in the order of their values.
type section int

const (
	needsYou section = iota
	working
	justEnded
	conversations
	earlier
	repositories
)

var sectionTitles = [...]string{
	needsYou:      "Needs you",
	working:       "Working",
	justEnded:     "Ended since you last looked",
	conversations: "Open conversations",
	earlier:       "Earlier",
	repositories:  "Repositories",
}

// entry is a row that can be selected. It is a run, or in the last section a repository.
type entry struct {
	section    section
	repository string      // repository is the top folder of the checkout.
	name       string      // name is the repository's short name.
	run        catalog.Run // run is zero for a repository.
	// total is how many entries belong in the section, including any that are not listed.
	total int
}

func (e entry) sameAs(other entry) bool {
	return e.repository == other.repository && e.run.Trace == other.run.Trace
}

func sectionOf(run catalog.Run, lastVisit time.Time) section {
	hasUnreadReply := run.State == core.Waiting && run.Unread
	switch {
	case len(run.Inbox) > 0 || run.State == core.Paused || hasUnreadReply:
		return needsYou
	case run.State == core.Waiting:
		return conversations
	case !run.State.Ended():
		return working
	case run.Ended.After(lastVisit):
		return justEnded
	}
	return earlier
}

// buildEntries lists what matches the filter, in the order in which it is shown.
func buildEntries(machine catalog.Machine, filter string, lastVisit time.Time) []entry {
	var sections [len(sectionTitles)][]entry
	names := machine.Names()
	for _, repository := range machine.Repositories {
		repositoryEntry := entry{section: repositories, repository: repository.Path, name: names[repository.Path]}
		if ui.Matches(filter, repositoryEntry.name) {
			sections[repositories] = append(sections[repositories], repositoryEntry)
		}
		for _, run := range repository.Runs {
			runEntry := repositoryEntry
			runEntry.run, runEntry.section = run, sectionOf(run, lastVisit)
			if filter == "" || ui.Matches(filter, searchText(runEntry)) {
				sections[runEntry.section] = append(sections[runEntry.section], runEntry)
			}
		}
	}
	slices.SortStableFunc(sections[needsYou], mostUrgentFirst)
	newestFirst := func(a, b entry) int { return shownTime(b.run).Compare(shownTime(a.run)) }
	for _, s := range []section{working, justEnded, conversations, earlier} {
		slices.SortStableFunc(sections[s], newestFirst)
	}
	var all []entry
	for s, entries := range sections {
		total := len(entries)
		if section(s) == earlier && filter == "" {
			entries = entries[:min(total, maxEarlier)]
		}
		for _, e := range entries {
			e.total = total
			all = append(all, e)
		}
	}
	return all
}

func searchText(e entry) string {
	return fmt.Sprintln(e.name, e.run.Title, e.run.State, e.run.Trace, e.run.Flags, e.run.PullRequest)
}

// mostUrgentFirst orders runs as the inbox orders their first items. Runs without an item come last, with the
// newest first.
func mostUrgentFirst(a, b entry) int {
	if len(a.run.Inbox) == 0 || len(b.run.Inbox) == 0 {
		return cmp.Or(len(b.run.Inbox)-len(a.run.Inbox), b.run.Started.Compare(a.run.Started))
	}
	return core.CompareUrgency(a.run.Inbox[0], b.run.Inbox[0])
}

// shownTime returns the time whose age a run's row shows.
func shownTime(run catalog.Run) time.Time {
	switch {
	case len(run.Inbox) > 0:
		return run.Inbox[0].Opened
	case run.State.Ended():
		return run.Ended
	}
	return run.Started
}
