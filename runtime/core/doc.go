// Package core holds every rule of a run, as a pure state machine.
//
// A [Run] is the fold of its events: [Run.Apply] takes one and never decides
// anything, so an old log reads the same under new rules. [Run.Decide] takes a
// command and returns the events that follow from it. [Run.DesiredEffects] lists the
// effects that the state calls for. The caller stores events before it starts
// those effects, and hands their results back as commands.
//
// Nothing here reads a clock, does I/O, starts a goroutine or draws a random
// number. The JSON names of events are the stored format.
package core
