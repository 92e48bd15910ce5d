package machine

import (
	"cmp"
	"fmt"
	"slices"
	"strings"
)

// claimState says what a claim does with its slot.
type claimState string

const (
	waiting    claimState = "waiting"  // It has no slot yet.
	active     claimState = "active"   // It has a slot, and is working.
	asking     claimState = "asking"   // It has given up its slot while it waits for a person.
	prestarted claimState = "early"    // It has a slot for a process that has not been prompted yet.
	idle       claimState = "idle"     // It has a slot for a process that is between turns.
	stopping   claimState = "stopping" // It is about to free its slot.
)

// claim is one agent's or check's hold on a slot, or its request for one. It is stored as the name of an empty file,
// so that changing it is atomic and needs no room on the disk.
type claim struct {
	state   claimState
	created int64  // created is when the claim was made, in Unix nanoseconds. It is unique for its owner.
	limit   int    // limit is how many slots there are, according to the run's settings.
	run     string // run is a short trace id.
	owner   string // owner identifies the daemon's process.
}

func (c claim) fileName() string {
	return fmt.Sprintf("%s.%d.%d.%s.%s", c.state, c.created, c.limit, c.run, c.owner)
}

func parseClaim(fileName string) (c claim, ok bool) {
	_, err := fmt.Sscanf(strings.ReplaceAll(fileName, ".", " "), "%s %d %d %s %s",
		&c.state, &c.created, &c.limit, &c.run, &c.owner)
	return c, err == nil
}

func (c claim) holdsSlot() bool { return c.state != waiting && c.state != asking }

// schedule decides which waiting claims get a slot now, and which processes must stop to make room for the others.
// Every daemon computes the same answer from the same claims, and acts on its own part of it.
//
// The next slot goes to the run that has the fewest active claims, and within a run to the claim that came first. A
// claim that must wait is not overtaken, so a run with a lower limit than the others is not starved.
func schedule(claims []claim) (granted, evicted []claim) {
	var (
		queue       []claim // queue holds the claims that wait for a slot.
		reclaimable []claim // reclaimable holds the claims that have a slot and are not using it.
		held        int     // held counts the slots that are taken or promised.
		activeByRun = map[string]int{}
	)
	for _, c := range claims {
		if c.holdsSlot() {
			held++
		}
		switch c.state {
		case waiting:
			queue = append(queue, c)
		case active:
			activeByRun[c.run]++
		case stopping, prestarted, idle:
			reclaimable = append(reclaimable, c)
		}
	}
	evictionOrder := []claimState{stopping, prestarted, idle}
	slices.SortFunc(reclaimable, func(a, b claim) int {
		byState := slices.Index(evictionOrder, a.state) - slices.Index(evictionOrder, b.state)
		return cmp.Or(byState, byAge(a, b))
	})

	// reclaimed counts the reclaimable slots that are promised to waiting claims. Once it is above zero, nothing more is
	// granted, because those slots are free only when their processes have stopped.
	reclaimed := 0
	for len(queue) > 0 {
		next := slices.MinFunc(queue, func(a, b claim) int {
			return cmp.Or(activeByRun[a.run]-activeByRun[b.run], byAge(a, b))
		})
		needed := held - reclaimed + 1 // This many slots would be in use if next got one.
		shortBy := max(0, needed-next.limit)
		if reclaimed+shortBy > len(reclaimable) {
			break
		}
		reclaimed += shortBy
		if reclaimed == 0 {
			granted = append(granted, next)
		}
		held++
		activeByRun[next.run]++
		queue = slices.DeleteFunc(queue, func(c claim) bool { return c == next })
	}
	// A process that is stopping already need not be evicted.
	evicted = slices.DeleteFunc(reclaimable[:reclaimed], func(c claim) bool { return c.state == stopping })
	return granted, evicted
}

// hasFreeSlot reports whether a slot is free that no claim is waiting for.
func hasFreeSlot(claims []claim, limit int) bool {
	held := 0
	for _, c := range claims {
		if c.state == waiting {
			return false
		}
		if c.holdsSlot() {
			held++
		}
	}
	return held < limit
}

func byAge(a, b claim) int {
	return cmp.Or(cmp.Compare(a.created, b.created), cmp.Compare(a.owner, b.owner))
}
