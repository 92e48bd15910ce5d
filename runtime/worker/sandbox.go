package worker

import (
	"sync"

	"github.com/muster/muster/runtime/sandbox"
)

// sandboxSet holds the sandbox of each workspace. A sandbox outlasts one use of its workspace, because the services
// that setup started may still be running in it.
type sandboxSet struct {
	mu       sync.Mutex
	bySlotID map[string]*sandbox.Sandbox // The key is a slot's ID.
}

func (set *sandboxSet) close() {
	set.mu.Lock()
	defer set.mu.Unlock()
	for _, s := range set.bySlotID {
		s.Close()
	}
}

// sandbox returns the workspace's sandbox.
func (ws *activeWorkspace) sandbox() *sandbox.Sandbox {
	set := &ws.w.sandboxes
	set.mu.Lock()
	defer set.mu.Unlock()
	if set.bySlotID == nil {
		set.bySlotID = map[string]*sandbox.Sandbox{}
	}
	if set.bySlotID[ws.slot.ID] == nil {
		set.bySlotID[ws.slot.ID] = sandbox.New(ws.sandboxWorkspace())
	}
	return set.bySlotID[ws.slot.ID]
}

// sandboxRequest describes a process that is to run in the workspace, with the settings of its run.
func (ws *activeWorkspace) sandboxRequest(kind sandbox.Kind) sandbox.Request {
	environment := ws.currentRequest().Environment
	return sandbox.Request{
		Kind:      kind,
		Env:       ws.environ(),
		Off:       environment.Unconfined,
		Settings:  environment.Sandbox,
		Install:   environment.Install,
		Setup:     environment.Setup,
		Protected: []string{environment.Config},
	}
}

// sandboxWorkspace describes the folders that the sandbox is built around.
func (ws *activeWorkspace) sandboxWorkspace() sandbox.Workspace {
	return sandbox.Workspace{
		Dir:      ws.slot.Dir,
		Tmp:      ws.slot.Tmp,
		State:    ws.slot.SandboxState,
		Checkout: ws.w.Repo.Root(),
		Borrowed: ws.w.Pool.Borrowed(),
		Private:  append([]string{ws.w.Repo.CommonDir()}, ws.w.Protected...),
	}
}
