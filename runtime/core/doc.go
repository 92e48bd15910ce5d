// Package core holds every rule of a run, as a pure state machine.
//
// A [Run] is the result of applying its events in order. [Run.Apply] applies one event and never decides anything, so
// an old log reads the same under new rules. [Run.Decide] takes a command and returns the events that follow from it.
// [Run.DesiredEffects] lists the work that should be in progress. The caller stores the events before it starts that
// work, and hands the results back as commands.
//
// The package has four kinds of type, and most files hold those of one subject:
//
//   - State, such as [Task], [Agent], [Inbox] and [MergeQueue]. Only an event's apply method changes it.
//   - Events, listed in event.go. Their JSON names are the stored format: add to them, but never change them.
//   - Commands, listed in command.go. A command's decide method checks the input and calls the rules.
//   - Rules, such as planningRules and mergeRules, listed in rules.go. They read the state and emit events.
//
// Nothing here reads a clock, does I/O, starts a goroutine or draws a random number.
package core
