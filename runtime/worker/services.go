package worker

import (
	"crypto/rand"
	"sync"

	"github.com/muster/muster/runtime/core"
	"github.com/muster/muster/runtime/sandbox"
)

// setupServices holds what a run's setups have left running, such as a database.
type setupServices struct {
	// nonce is a random text that is part of each setup's stamp, which is the digest that says whether setup must run
	// again. The nonce changes after [Worker.StopServices] and when muster restarts, so that the run's setups then
	// run again and restart their services.
	nonce string
	// bySlot holds each setup's process by the number of its slot.
	bySlot map[int]*sandbox.Process
}

// servicesOf returns a run's services, and creates the entry if need be. The caller holds w.mu.
func (w *Worker) servicesOf(trace core.TraceID) *setupServices {
	if w.services[trace] == nil {
		w.services[trace] = &setupServices{nonce: rand.Text(), bySlot: map[int]*sandbox.Process{}}
	}
	return w.services[trace]
}

// keepServices holds on to a finished setup, so that what it left running can be stopped later.
func (ws *activeWorkspace) keepServices(setup *sandbox.Process) {
	ws.w.mu.Lock()
	defer ws.w.mu.Unlock()
	ws.w.servicesOf(ws.request.Trace).bySlot[ws.slot.Number] = setup
}

// stopServices stops what any run's setup left running in this workspace.
func (ws *activeWorkspace) stopServices() {
	var setups []*sandbox.Process
	ws.w.mu.Lock()
	for _, services := range ws.w.services {
		if setup := services.bySlot[ws.slot.Number]; setup != nil {
			setups = append(setups, setup)
			delete(services.bySlot, ws.slot.Number)
		}
	}
	ws.w.mu.Unlock()
	for _, setup := range setups {
		setup.Stop()
	}
}

// StopServices stops what a run's setups left running.
func (w *Worker) StopServices(trace core.TraceID) {
	w.mu.Lock()
	services := w.services[trace]
	delete(w.services, trace)
	w.mu.Unlock()
	if services == nil {
		return
	}
	var stopping sync.WaitGroup
	for _, setup := range services.bySlot {
		stopping.Go(setup.Stop)
	}
	stopping.Wait()
}
