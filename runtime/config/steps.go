package config

import (
	"cmp"
	"slices"
	"strconv"
	"strings"

	"github.com/muster/muster/runtime/config/internal/form"
	"github.com/muster/muster/runtime/core"
)

const maxSteps = 100

// resolvedStep is a workflow step as it was written, together with the step that the core will get.
type resolvedStep struct {
	step
	number   int // number is the one that was written, or else the step's place in the list, from 1.
	coreStep core.Step
}

func (s *resolvedStep) writes() bool { return s.coreStep.Role.Writes() }

// stepList is the steps of a workflow.
type stepList []*resolvedStep

// resolveSteps numbers the steps and looks up their agents. It keeps the order in which they were written.
func resolveSteps(steps []step, profiles map[string]core.Profile) (all stepList, err error) {
	for i, written := range steps {
		s := &resolvedStep{step: written, number: i + 1}
		if written.Number != nil {
			s.number = *written.Number
		}
		duplicate := slices.IndexFunc(all, func(other *resolvedStep) bool { return other.number == s.number })
		if duplicate >= 0 {
			return nil, s.Errorf("step %d is also on line %d: give each step its own number", s.number, all[duplicate].Line)
		}
		if err := s.resolveAgents(profiles); err != nil {
			return nil, err
		}
		all = append(all, s)
	}
	return all, nil
}

// resolveAgents looks up the step's agents. They must all have the same role, which becomes the step's.
func (s *resolvedStep) resolveAgents(profiles map[string]core.Profile) error {
	for _, a := range s.Agents {
		key := core.CanonicalName(a.text)
		switch role := profiles[key].Role; {
		case role == "":
			return a.unknown("agent", sortedKeys(profiles))
		case role == core.Tester:
			return a.Errorf("step %d: a tester has no step of its own; use the workflow strict", s.number)
		case role == core.Summarizer:
			return a.Errorf(
				"step %d: a summarizer cannot be a step: muster calls it by itself when a conversation grows long",
				s.number,
			)
		case s.coreStep.Role != "" && role != s.coreStep.Role:
			return a.Errorf("step %d mixes the roles %s and %s: give each a step of its own", s.number, s.coreStep.Role, role)
		case s.coreStep.Role == core.Planner: // This agent would be the step's second planner.
			return a.Errorf("step %d: a workflow has one planner", s.number)
		default:
			s.coreStep.Role = role
			s.coreStep.Agents = append(s.coreStep.Agents, key)
		}
	}
	if len(s.Agents) == 0 {
		return s.Errorf("step %d has no agent: add `agent: NAME`", s.number)
	}
	s.coreStep.Name = cmp.Or(s.Name, string(s.coreStep.Role))
	s.coreStep.Agents = distinct(s.coreStep.Agents)
	return nil
}

// inOrder returns the steps in the order that `next` leads through them. It refuses loops and unreachable steps.
func (all stepList) inOrder() (order stepList, err error) {
	for i := 0; i < len(all); {
		s := all[i]
		order = append(order, s)
		i, err = all.next(i)
		if err != nil {
			return nil, err
		}
		if i < len(all) && slices.Contains(order, all[i]) {
			return nil, s.Errorf(
				"step %d leads back to step %d, a loop with no bound: end it with `next: done`, and go back with on_fail",
				s.number,
				all[i].number,
			)
		}
	}
	for _, s := range all {
		if !slices.Contains(order, s) {
			return nil, s.Errorf("step %d is unreachable: name it in another step's `next`, or remove it", s.number)
		}
	}
	return order, nil
}

// next returns the index of the step that follows the one at index i. It returns len(all) if the workflow ends with the
// step at index i.
func (all stepList) next(i int) (int, error) {
	refs := all[i].Next
	switch found := all.find(refs, i+1, forwards); {
	case len(refs) == 0:
		return i + 1, nil
	case len(refs) == 1 && refs[0].text == "done":
		return len(all), nil
	case found >= 0:
		return found, nil
	case len(refs) > 1:
		return 0, refs[0].Errorf(
			"next: no one step has all of these agents, and a workflow does not branch: put them in one step",
		)
	default:
		return 0, refs[0].Errorf(
			"next: no step has the number, name or agent %s: name one that does, or done",
			form.Quote(refs[0].text),
		)
	}
}

// These are the directions in which [stepList.find] searches.
const (
	forwards  = +1
	backwards = -1
)

// find returns the index of a step that matches all of refs, or -1. It tries them as a number, then as a step's name,
// then as agents, then as a role. If several steps match, it returns the first that it meets, searching from start in
// the given direction and wrapping around.
func (all stepList) find(refs []ref, start, direction int) int {
	matchers := []func(*resolvedStep, string) bool{
		func(s *resolvedStep, word string) bool { return word == strconv.Itoa(s.number) },
		func(s *resolvedStep, word string) bool { return s.Name != "" && strings.EqualFold(word, s.Name) },
		func(s *resolvedStep, word string) bool {
			return slices.Contains(s.coreStep.Agents, core.CanonicalName(word))
		},
		func(s *resolvedStep, word string) bool { return core.CanonicalName(word) == string(s.coreStep.Role) },
	}
	for _, matches := range matchers {
		for distance := range all {
			i := (start + direction*distance + len(all)) % len(all)
			mismatches := func(r ref) bool { return !matches(all[i], r.text) }
			if !slices.ContainsFunc(refs, mismatches) {
				return i
			}
		}
	}
	return -1
}
