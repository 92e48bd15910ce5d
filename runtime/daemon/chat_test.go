package daemon

import (
	"fmt"
	"strings"
	"sync"
	"testing"

	"github.com/muster/muster/runtime/api"
	"github.com/muster/muster/runtime/core"
)

// Each client repeats its question until it is accepted. So a question often arrives together with the answer to the
// one before it.
func TestEachClientGetsTheAnswerToItsOwnQuestion(t *testing.T) {
	h := newHarness(t, "", `
- {contains: Question number, steps: [{say: An answer.}]}
- {steps: [{call: {tool: report_to_parent, args: {summary: Stuck., success: false}}}]}`)
	started, err := api.Start.Do(t.Context(), h.client, api.StartRequest{Goal: "Write a file"})
	h.must(err)
	h.until(func(r *core.Run) bool { return len(r.Inbox) > 0 })
	item := core.ItemID(started.Trace.Short() + "-1") // This is the id of the run's first inbox item.
	var clients sync.WaitGroup
	for n := range 16 {
		clients.Go(func() {
			question := api.AskRequest{Item: item, Text: fmt.Sprint("Question number ", n)}
			got, err := api.Ask.Do(t.Context(), h.client, question)
			for err != nil && strings.Contains(err.Error(), "has not answered your last question") {
				got, err = api.Ask.Do(t.Context(), h.client, question)
			}
			if err != nil || got.Question != question.Text || got.Answer != "An answer." {
				t.Errorf("got %+v and the error %v, want the answer to %q", got, err, question.Text)
			}
		})
	}
	clients.Wait()
}
