package machine

import (
	"bufio"
	"context"
	"errors"
	"fmt"
	"math/rand/v2"
	"os"
	"os/exec"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"go.uber.org/goleak"

	"github.com/muster/muster/runtime/core"
)

// TestMain runs the tests. With the arguments "hold" and a folder, the binary acts as a daemon that runs one check
// until it is killed.
func TestMain(m *testing.M) {
	if len(os.Args) != 3 || os.Args[1] != "hold" {
		goleak.VerifyTestMain(m) // This exits the process.
	}
	holder := &fakeWorker{work: func(core.Effect) {
		fmt.Println("holding")
		_, _ = os.Stdin.Read(make([]byte, 1))
	}}
	NewLimiter(holder, os.Args[2]).Perform(context.Background(), nil, checkEffect("killed", 1))
}

// fakeWorker counts the agents' processes and the checks that are alive, and calls work for each turn and check.
type fakeWorker struct {
	work         func(core.Effect)
	waiting      func()    // It is called when an effect has to wait for a slot.
	limitedUntil time.Time // If it is set, every turn ends with a usage limit that lasts until then.

	mu             sync.Mutex
	alive, maxSeen int
}

func (w *fakeWorker) count(change int) {
	w.mu.Lock()
	defer w.mu.Unlock()
	w.alive += change
	w.maxSeen = max(w.maxSeen, w.alive)
}

func (w *fakeWorker) Perform(ctx context.Context, _ []string, e core.Effect) core.Command {
	if e.Prompt != nil {
		w.work(e)
		if !w.limitedUntil.IsZero() {
			return core.TurnEnded{Outcome: core.UsageLimited, RetryAt: w.limitedUntil}
		}
		return core.TurnEnded{Outcome: core.Finished}
	}
	w.count(1)
	defer w.count(-1)
	if e.Job != nil {
		w.work(e)
		return core.JobEnded{}
	}
	<-ctx.Done()
	return nil
}

func (w *fakeWorker) Notice(core.Effect, string) {
	if w.waiting != nil {
		w.waiting()
	}
}

func newTestLimiter(t *testing.T, w Worker, dir string) *Limiter {
	l := NewLimiter(w, dir)
	t.Cleanup(l.Close)
	return l
}

func checkEffect(run core.TraceID, limit int) core.Effect {
	e := core.Effect{Trace: run, Job: &core.Job{Check: &core.CheckJob{}}}
	e.Environment.Machine.Checks = limit
	return e
}

func turnEffect(run core.TraceID, agent core.AgentID, limit int) core.Effect {
	e := core.Effect{Trace: run, Process: &core.Process{Key: fmt.Sprint(run, agent), Agent: agent}, Prompt: &core.Prompt{}}
	e.Environment.Machine.Agents = limit
	return e
}

// keepAlive performs the effect that keeps a turn's process running, until stop is called.
func keepAlive(l *Limiter, e core.Effect) (stop func()) {
	ctx, cancel := context.WithCancel(context.Background())
	held := l.useSession(e) // The session must exist before the caller's first turn ends.
	e.Prompt = nil
	var running sync.WaitGroup
	running.Go(func() { l.Perform(ctx, nil, e) })
	return func() {
		cancel()
		running.Wait()
		l.releaseSession(held)
	}
}

func outcomeOf(result core.Command) core.Outcome { return result.(core.TurnEnded).Outcome }

func TestDaemonsKeepTheLimitTogetherAndAllWorkEnds(t *testing.T) {
	t.Parallel()
	const limit, daemons, agentsEach, turnsEach = 3, 3, 4, 5
	dir := t.TempDir()
	var turns atomic.Int32
	worker := &fakeWorker{work: func(core.Effect) { turns.Add(1) }}
	var all sync.WaitGroup
	for d := range daemons {
		l := newTestLimiter(t, worker, dir)
		for a := range agentsEach {
			all.Go(func() {
				random := rand.New(rand.NewPCG(uint64(d), uint64(a)))
				e := turnEffect(core.TraceID(fmt.Sprint("run", d)), core.AgentID(fmt.Sprint("agent", a)), limit)
				defer keepAlive(l, e)()
				for done := 0; done < turnsEach; {
					shortCtx, cancel := context.WithTimeout(t.Context(), time.Duration(random.IntN(20))*time.Millisecond)
					if outcomeOf(l.Perform(shortCtx, nil, e)) == core.Finished {
						done++
					}
					cancel()
				}
			})
		}
	}
	all.Wait()
	if worker.maxSeen > limit || worker.alive != 0 || turns.Load() != turnsEach*daemons*agentsEach {
		t.Errorf("got %d processes at once, %d left and %d turns, want at most %d, none and %d",
			worker.maxSeen, worker.alive, turns.Load(), limit, turnsEach*daemons*agentsEach)
	}
}

func TestAnIdleProcessMakesRoom(t *testing.T) {
	t.Parallel()
	dir := t.TempDir()
	worker := &fakeWorker{work: func(core.Effect) {}}
	one, two := newTestLimiter(t, worker, dir), newTestLimiter(t, worker, dir)
	executor, other := turnEffect("one", "executor", 1), turnEffect("two", "planner", 1)
	defer keepAlive(one, executor)()
	got := fmt.Sprint(
		outcomeOf(one.Perform(t.Context(), nil, executor)), " ",
		outcomeOf(two.Perform(t.Context(), nil, other)), " ",
		outcomeOf(one.Perform(t.Context(), nil, executor)))
	if want := fmt.Sprint(core.Finished, " ", core.Finished, " ", core.Evicted); got != want || worker.maxSeen != 1 {
		t.Errorf("the turns ended as %s with %d processes at once, want %s with one", got, worker.maxSeen, want)
	}
}

func TestAnAgentThatWaitsForAPersonLetsOthersWork(t *testing.T) {
	t.Parallel()
	worker := &fakeWorker{}
	l := newTestLimiter(t, worker, t.TempDir())
	asked, otherStarted, answered := make(chan struct{}), make(chan struct{}), make(chan struct{})
	var otherEnded atomic.Bool
	worker.work = func(e core.Effect) {
		if e.Process.Agent == "other" {
			close(otherStarted)
			<-answered
			otherEnded.Store(true)
			return
		}
		l.WhileAsking(t.Context(), e.Trace, e.Process.Agent, func() {
			close(asked)
			<-otherStarted
			close(answered)
		})
		if !otherEnded.Load() {
			t.Error("it went on while another agent had the only slot")
		}
	}
	var asking sync.WaitGroup
	asking.Go(func() { l.Perform(t.Context(), nil, turnEffect("run", "asker", 1)) })
	<-asked
	l.Perform(t.Context(), nil, turnEffect("run", "other", 1))
	asking.Wait()
}

func TestTheSlotOfAKilledDaemonIsFreed(t *testing.T) {
	t.Parallel()
	dir := t.TempDir()
	holder := exec.Command(os.Args[0], "hold", dir)
	_, stdinErr := holder.StdinPipe() // The holder's check lasts while this pipe is open.
	out, err := holder.StdoutPipe()
	if err := errors.Join(stdinErr, err, holder.Start()); err != nil {
		t.Fatal(err)
	}
	if _, err := bufio.NewReader(out).ReadString('\n'); err != nil {
		t.Fatal(err)
	}
	killed := false
	kill := func() {
		killed = holder.Process.Kill() == nil
		_ = holder.Wait()
	}
	worker := &fakeWorker{work: func(core.Effect) {}, waiting: kill}
	newTestLimiter(t, worker, dir).Perform(t.Context(), nil, checkEffect("next", 1))
	if !killed {
		kill()
		t.Error("the check did not wait for the other daemon's")
	}
}

func TestWorkGoesOnIfTheFolderIsUnusable(t *testing.T) {
	worker := &fakeWorker{work: func(core.Effect) {}}
	if newTestLimiter(t, worker, os.DevNull).Perform(t.Context(), nil, checkEffect("run", 1)) == nil {
		t.Error("the check was not run")
	}
}

func TestAUsageLimitIsSharedWithTheSameAccount(t *testing.T) {
	dir := t.TempDir()
	reset := time.Now().Add(time.Hour)
	prompts := 0
	worker := &fakeWorker{work: func(core.Effect) { prompts++ }, limitedUntil: reset}
	const agentLimit = 9 // This is high enough that no turn waits for a slot.
	first, second := newTestLimiter(t, worker, dir), newTestLimiter(t, worker, dir)
	expect := func(l *Limiter, run core.TraceID, key string, outcome core.Outcome, promptsSoFar int) {
		t.Helper()
		turn := turnEffect(run, "agent", agentLimit)
		end := l.Perform(t.Context(), []string{"SOME_API_KEY=" + key}, turn).(core.TurnEnded)
		wantRetryAtReset := outcome != core.Finished
		if end.Outcome != outcome || prompts != promptsSoFar || end.RetryAt.Equal(reset) != wantRetryAtReset {
			t.Errorf("run %s: got %+v after %d prompts, want %v after %d", run, end, prompts, outcome, promptsSoFar)
		}
	}
	expect(first, "one", "made-up", core.UsageLimited, 1)
	// The worker would now finish a turn, but turns with the same key end without reaching it.
	worker.limitedUntil = time.Time{}
	expect(second, "two", "made-up", core.UsageLimited, 1)
	expect(second, "two", "made-up", core.UsageLimited, 1)
	expect(second, "three", "another", core.Finished, 2)

	// A run that has waited tries again because a person asked. A turn that succeeds ends the limit for all.
	again := turnEffect("two", "agent", agentLimit)
	again.Prompt.AfterWait = true
	second.Perform(t.Context(), []string{"SOME_API_KEY=made-up"}, again)
	expect(first, "four", "made-up", core.Finished, 4)
}
