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
	waiting  claimState = "waiting"  // It has no slot yet.
	active   claimState = "active"   // It has a slot, and is working.
	asking   claimState = "asking"   // It has given up its slot while it waits for a person.
	early    claimState = "early"    // It has a slot for a process that has not been prompted yet.
	idle     claimState = "idle"     // It has a slot for a process that is between turns.
	stopping claimState = "stopping" // It is about to free its slot.
)

// claim is one agent's or check's hold on a slot, or its request for one. It is stored as the name of an empty file,
// so that changing it is atomic and needs no room on the disk.
type claim struct {
	state claimState
	since int64  // since is when the claim was made, in Unix nanoseconds. It is unique for its owner.
	limit int    // limit is how many slots there are, according to the run's settings.
	run   string // run is a short trace id.
	owner string // owner identifies the daemon's process.
}

func (c claim) fileName() string {
	return fmt.Sprintf("%s.%d.%d.%s.%s", c.state, c.since, c.limit, c.run, c.owner)
}

func parseClaim(fileName string) (c claim, ok bool) {
	_, err := fmt.Sscanf(strings.ReplaceAll(fileName, ".", " "), "%s %d %d %s %s",
		&c.state, &c.since, &c.limit, &c.run, &c.owner)
	return c, err == nil
}

func (c claim) holdsSlot() bool { return c.state != waiting && c.state != asking }

// schedule decides which waiting claims get a slot now, and which processes must stop to make room for the others.
// Every daemon computes the same answer from the same claims, and acts on its own part of it.
//
// The next slot goes to the run that has the fewest at work, and within a run to the claim that came first. A claim
// that must wait is not overtaken, so a run with a lower limit than the others is not starved.
func schedule(claims []claim) (granted, evicted []claim) {
	var (
		queue, reclaimable []claim
		held               int
		working            = map[string]int{} // working counts the claims at work in each run.
	)
	for _, c := range claims {
		if c.holdsSlot() {
			held++
		}
		switch c.state {
		case waiting:
			queue = append(queue, c)
		case active:
			working[c.run]++
		case stopping, early, idle:
			reclaimable = append(reclaimable, c)
		}
	}
	cheapestFirst := []claimState{stopping, early, idle}
	slices.SortFunc(reclaimable, func(a, b claim) int {
		return cmp.Or(slices.Index(cheapestFirst, a.state)-slices.Index(cheapestFirst, b.state), byAge(a, b))
	})

	// reclaimed counts the reclaimable slots that are promised to waiting claims. Once it is above zero, nothing more is
	// granted, because those slots are free only when their processes have stopped.
	reclaimed := 0
	for len(queue) > 0 {
		next := slices.MinFunc(queue, func(a, b claim) int { return cmp.Or(working[a.run]-working[b.run], byAge(a, b)) })
		shortBy := max(0, held-reclaimed+1-next.limit)
		if reclaimed+shortBy > len(reclaimable) {
			break
		}
		reclaimed += shortBy
		if reclaimed == 0 {
			granted = append(granted, next)
		}
		held++
		working[next.run]++
		queue = slices.DeleteFunc(queue, func(c claim) bool { return c == next })
	}
	return granted, slices.DeleteFunc(reclaimable[:reclaimed], func(c claim) bool { return c.state == stopping })
}

// hasFreeSlot reports whether a slot is free that no claim is waiting for.
func hasFreeSlot(claims []claim, limit int) bool {
	for _, c := range claims {
		if c.state == waiting {
			return false
		}
		if c.holdsSlot() {
			limit--
		}
	}
	return limit > 0
}

func byAge(a, b claim) int {
	return cmp.Or(cmp.Compare(a.since, b.since), cmp.Compare(a.owner, b.owner))
}
