package machine

import (
	"fmt"
	"strings"
	"testing"

	"github.com/muster/muster/runtime/core"
)

func TestSchedule(t *testing.T) {
	// A claim is written as "state run limit". Claims are numbered from 0, oldest first.
	for name, c := range map[string]struct{ claims, granted, evicted string }{
		"free slots go in order":                 {"waiting a 2, waiting a 2, waiting a 2", "[0 1]", "[]"},
		"the run with the fewest goes first":     {"active a 2, waiting a 2, waiting b 2", "[2]", "[]"},
		"runs take turns":                        {"waiting a 2, waiting a 2, waiting b 2", "[0 2]", "[]"},
		"an agent that asks holds no slot":       {"asking a 1, waiting b 1", "[1]", "[]"},
		"nothing is evicted without a need":      {"idle a 2, early a 2", "[]", "[]"},
		"an early process is evicted first":      {"idle a 2, early a 2, waiting b 2", "[]", "[1]"},
		"one is evicted for each that waits":     {"idle a 3, idle a 3, idle a 3, waiting b 3, waiting b 3", "[]", "[0 1]"},
		"one that is stopping is enough":         {"idle a 2, stopping a 2, waiting b 2", "[]", "[]"},
		"an active claim is never evicted":       {"active a 1, waiting b 1", "[]", "[]"},
		"a low limit is not overtaken":           {"active a 9, waiting b 1, waiting a 9", "[]", "[]"},
		"a slot is granted only once it is free": {"idle a 1, waiting b 1, waiting c 9", "[]", "[0]"},
	} {
		var claims []claim
		for i, words := range strings.Split(c.claims, ", ") {
			next := claim{created: int64(i), owner: "one"}
			if _, err := fmt.Sscan(words, &next.state, &next.run, &next.limit); err != nil {
				t.Fatal(err)
			}
			// Claims are stored as file names, so this one goes through that form too.
			parsed, _ := parseClaim(next.fileName())
			claims = append(claims, parsed)
		}
		numbersOf := func(list []claim) string {
			var numbers []int64
			for _, c := range list {
				numbers = append(numbers, c.created)
			}
			return fmt.Sprint(numbers)
		}
		granted, evicted := schedule(claims)
		if numbersOf(granted) != c.granted || numbersOf(evicted) != c.evicted {
			t.Errorf("%s: granted %s and evicted %s, want %s and %s",
				name, numbersOf(granted), numbersOf(evicted), c.granted, c.evicted)
		}
	}
}

func TestDefaultLimits(t *testing.T) {
	for _, c := range []struct {
		gibibytes uint64
		cores     int
		want      core.MachineLimits
	}{
		{0, 1, core.MachineLimits{Agents: 4, Checks: 2}},
		{24, 2, core.MachineLimits{Agents: 8, Checks: 2}},
		{16, 10, core.MachineLimits{Agents: 16, Checks: 5}},
		{8, 32, core.MachineLimits{Agents: 8, Checks: 4}},
	} {
		if got := limitsFor(c.gibibytes<<30, c.cores); got != c.want {
			t.Errorf("%d GiB and %d cores: got %+v, want %+v", c.gibibytes, c.cores, got, c.want)
		}
	}
}
