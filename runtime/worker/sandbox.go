package worker

import (
	"sync"

	"github.com/muster/muster/runtime/sandbox"
)

// sandboxSet holds the sandbox of each workspace. A sandbox outlasts one use of its workspace, because what setup
// left running does.
type sandboxSet struct {
	mu    sync.Mutex
	byDir map[string]*sandbox.Sandbox
}

// sandbox returns the workspace's sandbox.
func (b *activeWorkspace) sandbox() *sandbox.Sandbox {
	set := &b.w.sandboxes
	set.mu.Lock()
	defer set.mu.Unlock()
	if set.byDir == nil {
		set.byDir = map[string]*sandbox.Sandbox{}
	}
	if set.byDir[b.slot.Dir] == nil {
		set.byDir[b.slot.Dir] = sandbox.New(sandbox.Workspace{
			Dir:      b.slot.Dir,
			Tmp:      b.slot.Tmp,
			State:    b.slot.SandboxState,
			Checkout: b.w.Repo.Root(),
			Borrowed: b.w.Pool.Borrowed(),
			Private:  b.w.Protected,
		})
	}
	return set.byDir[b.slot.Dir]
}

// sandboxRequest describes a process that is to run in the workspace, with the settings of its run.
func (b *activeWorkspace) sandboxRequest(kind sandbox.Kind) sandbox.Request {
	environment := b.currentRequest().Environment
	return sandbox.Request{
		Kind:     kind,
		Env:      b.environ(),
		Off:      environment.Unconfined,
		Settings: environment.Sandbox,
		Commands: []string{environment.Install, environment.Setup},
	}
}
