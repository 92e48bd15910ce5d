// Package worker performs a run's effects on this machine: agents' processes
// and turns, checks, and git. It reports what happened and decides nothing.
package worker

import (
	"context"
	"io"
	"sync"
	"sync/atomic"

	"github.com/muster/muster/runtime/agenthome"
	"github.com/muster/muster/runtime/core"
	"github.com/muster/muster/runtime/tools"
	"github.com/muster/muster/runtime/workspace"
)

// Host is what a worker needs of the daemon that owns the run, while an effect is in progress. That daemon may be on
// another machine.
type Host interface {
	// Do gives a run a command, and returns its reply.
	Do(ctx context.Context, trace core.TraceID, in core.Input) (core.Reply, error)
	// Ask is Do for a command that may wait for a person.
	Ask(ctx context.Context, trace core.TraceID, in core.Input) (core.Answer, error)
	// RegisterAgent lets an agent call muster's tools.
	RegisterAgent(caller tools.Caller) (ToolAccess, error)

	// Append adds entries to a transcript. It must not retain the slice data.
	Append(trace core.TraceID, stream string, data []byte) error
	// Watched reports, quickly, whether someone is looking at a transcript.
	Watched(trace core.TraceID, stream string) bool
	// Conversation writes an agent's transcript as plain text, from where it was last summarized.
	Conversation(w io.Writer, trace core.TraceID, agent core.AgentID) error
	// PutArtifact stores a file, and returns its id and its size.
	PutArtifact(r io.Reader) (core.ArtifactID, int64, error)
}

// ToolAccess is what an agent needs to call muster's tools.
type ToolAccess struct {
	URL, Token string
	Listed     <-chan struct{} // Listed is closed when the agent has listed the tools.
	Revoke     func()          // Revoke makes the token invalid.
}

// Config holds what a worker needs.
type Config struct {
	Name  string // Name is shown to people. It is empty on the machine of the daemon that owns the run.
	Repo  *workspace.Repo
	Pool  *workspace.Pool
	Host  Host
	Homes *agenthome.Store
	// PortLock is a file that is locked while a check runs, where workspaces have no network of their own.
	PortLock string
	// Protected are the paths that are hidden from agents and checks, in addition to the repository.
	Protected []string
	// OpenArtifact reads an attachment. It is nil on a remote worker, whose agents fetch attachments with a tool.
	OpenArtifact func(core.ArtifactID) (io.ReadSeekCloser, error)
}

// Worker performs effects. It is safe for concurrent use.
type Worker struct {
	Config
	fills     fillScheduler
	sandboxes sandboxSet
	installs  installs
	ports     portLock
	// migration applies to unconfined agents whose preset has MigratesAtStart. The first of them starts alone, while
	// the rest of them wait.
	migration sync.Once
	// turns counts the turns in progress.
	turns atomic.Int32
	// starting counts the processes that are starting, and do not use their memory yet.
	starting atomic.Int32

	// lifetime is cancelled when the worker is closed.
	lifetime    context.Context
	endLifetime context.CancelFunc
	// sweeping tracks the teardowns that Sweep started.
	sweeping sync.WaitGroup

	mu         sync.Mutex
	released   chan struct{}               // released is closed and replaced whenever a workspace is released.
	sessions   map[string]*session         // The key is that of the agent's process.
	workspaces map[string]*activeWorkspace // The key is the workspace's owner.
	services   map[core.TraceID]*setupServices
}

// New returns a worker.
func New(c Config) *Worker {
	lifetime, endLifetime := context.WithCancel(context.Background())
	return &Worker{
		lifetime:    lifetime,
		endLifetime: endLifetime,
		released:    make(chan struct{}),
		installs:    installs{running: map[string]chan struct{}{}, mounted: map[string]mountedInstall{}},
		ports:       portLock{semaphore: make(chan struct{}, 1), file: c.PortLock},
		Config:      c,
		fills:       fillScheduler{earlyFill: make(chan struct{}, 1)},
		sessions:    map[string]*session{},
		workspaces:  map[string]*activeWorkspace{},
		services:    map[core.TraceID]*setupServices{},
	}
}

// request is one effect, with the environment variables of the person who started its run.
type request struct {
	core.Effect
	env []string // env is nil if the caller has none to give.
}

// Perform does an effect and returns its result, as [core.Effect] describes.
// The result of a job is nil if the job fails and ctx has ended.
func (w *Worker) Perform(ctx context.Context, env []string, effect core.Effect) (result core.Command) {
	defer RecoverEffect(ctx, effect, &result)
	e := request{Effect: effect, env: env}
	if e.Job != nil {
		end, err := w.job(ctx, e)
		if err != nil && ctx.Err() != nil {
			return nil
		}
		if err != nil {
			return core.JobEnded{Job: e.Job.ID, Error: err.Error()}
		}
		end.Job = e.Job.ID
		end.Round = e.Job.Round.N
		return end
	}
	s := w.useSession(e)
	defer w.releaseSession(s)
	if e.Prompt != nil {
		return s.turn(ctx, e)
	}
	if e.Steering != nil {
		return s.steer(ctx, e)
	}
	// The effect only asks for the agent's process, which lives until the effect is cancelled.
	s.startEarly(ctx, e)
	<-ctx.Done()
	return nil
}

// Turns returns the number of turns in progress.
func (w *Worker) Turns() int { return int(w.turns.Load()) }
