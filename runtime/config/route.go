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

// stage is a step whose agents are known.
type stage struct {
	step
	number int
	out    core.Step
}

func (s *stage) writes() bool { return s.out.Role.Writes() }

// route is a list of stages.
type route []*stage

func stages(steps []step, profiles map[string]core.Profile) (all route, err error) {
	for i, written := range steps {
		s := &stage{step: written, number: *cmp.Or(written.Number, new(i+1))}
		if twin := slices.IndexFunc(all, func(other *stage) bool { return other.number == s.number }); twin >= 0 {
			return nil, s.Errorf("step %d is also on line %d: give each step its own number", s.number, all[twin].Line)
		}
		if err := s.staff(profiles); err != nil {
			return nil, err
		}
		all = append(all, s)
	}
	return all, nil
}

// staff gives the stage its agents, and with them its role.
func (s *stage) staff(profiles map[string]core.Profile) error {
	for _, a := range s.Agents {
		key := core.AgentNamed(a.text)
		switch role := profiles[key].Role; {
		case role == "":
			return a.unknown("agent", namesOf(profiles))
		case role == core.Summarizer:
			return a.Errorf("step %d: a summarizer takes no step, and is called when a conversation grows long", s.number)
		case s.out.Role != "" && role != s.out.Role:
			return a.Errorf("step %d mixes the roles %s and %s: give each a step of its own", s.number, s.out.Role, role)
		case s.out.Role == core.Planner:
			return a.Errorf("step %d: a workflow has one planner", s.number)
		default:
			s.out.Role, s.out.Agents = role, append(s.out.Agents, key)
		}
	}
	if len(s.Agents) == 0 {
		return s.Errorf("step %d has no agent: add `agent: NAME`", s.number)
	}
	s.out.Name, s.out.Agents = cmp.Or(s.Name, string(s.out.Role)), distinct(s.out.Agents)
	return nil
}

// follow returns every stage in the order that `next` leads through them.
func (all route) follow() (order route, err error) {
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

// next is the place of the stage after the i-th, or len(all) at the end.
func (all route) next(i int) (int, error) {
	refs := all[i].Next
	switch found := all.find(refs, i+1, +1); {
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

// find returns the place of the stage that refs mean, or -1. A number comes
// before a name, and a name before agents. Among equals the first wins, going
// from start in the given direction and wrapping around.
func (all route) find(refs []ref, start, direction int) int {
	meanings := []func(*stage, string) bool{
		func(s *stage, word string) bool { return word == strconv.Itoa(s.number) },
		func(s *stage, word string) bool { return s.Name != "" && strings.EqualFold(word, s.Name) },
		func(s *stage, word string) bool { return slices.Contains(s.out.Agents, core.AgentNamed(word)) },
		func(s *stage, word string) bool { return core.AgentNamed(word) == string(s.out.Role) },
	}
	for _, means := range meanings {
		for n := range all {
			i := (start + direction*n + len(all)) % len(all)
			if !slices.ContainsFunc(refs, func(r ref) bool { return !means(all[i], r.text) }) {
				return i
			}
		}
	}
	return -1
}
