package session

import "time"

// This file is the retry policy: which failures are retried, how often, and after what delay.

const (
	maxReminders = 2
	maxRestarts  = 2
	maxBackoffs  = 12 // The delays add up to about 24 minutes.

	// The delay after a failure starts at firstDelay, and doubles with each further failure up to longestDelay.
	firstDelay   = time.Second
	longestDelay = 5 * time.Minute
)

// Retries counts what has been tried to get the agent to finish. [Session.ResetRetries] clears all of it.
type Retries struct {
	// Reminders counts the prompts in a row that only reminded the agent to finish.
	Reminders int `json:"reminders,omitempty"`
	// Restarts counts the processes that were replaced because the agent was at fault, as after a crash or a stall. A
	// turn that goes well does not reset it.
	Restarts int `json:"restarts,omitempty"`
	// Backoffs counts the prompts in a row that were not sent, because the worker was gone.
	Backoffs int `json:"backoffs,omitempty"`
	// Refused says that the provider refused the last prompt. All of its agents then wait together.
	Refused bool `json:"refused,omitempty"`
}

// ResetRetries gives the session its full number of retries again.
func (s *Session) ResetRetries() {
	s.Retries = Retries{}
	s.updateState()
}

// countBackoff updates Refused and Backoffs after a turn.
func (r *Retries) countBackoff(result Result) {
	r.Refused = result.Outcome == Throttled || result.Outcome == UsageLimited
	if result.Outcome == WorkerLost && result.Unsent {
		r.Backoffs++
	} else {
		r.Backoffs = 0
	}
}

// MayRemind reports whether the agent may get another reminder.
func (r *Retries) MayRemind() bool { return r.Reminders < maxReminders }

// MayRestart reports whether the agent may get another process after a crash.
func (r *Retries) MayRestart() bool { return r.Restarts < maxRestarts }

// Delay returns how long to wait before the prompt of the current turn is sent. After prompts that were not sent
// because the worker was gone, that is their [Backoff]. Otherwise only reminders wait: the first for reminderPause, and
// the second for twice as long. That gives time to an agent which ended its turn because it waits for a command in the
// background.
func (s *Session) Delay(reminderPause time.Duration) time.Duration {
	switch {
	case s.Backoffs > 0:
		return Backoff(s.Backoffs)
	case s.Turn.Reason == Reminder:
		return time.Duration(s.Reminders) * reminderPause
	}
	return 0
}

// Backoff returns how long to wait after so many failures in a row. There must have been at least one.
func Backoff(failures int) time.Duration {
	doublings := min(failures-1, maxBackoffs) // The limit keeps the shift from overflowing.
	return min(firstDelay<<doublings, longestDelay)
}

// CountsAgainstLimit reports whether the turn counts against the limit on turns. A turn that the agent had no chance to
// use does not count.
func (r Result) CountsAgainstLimit() bool {
	switch r.Outcome {
	case Throttled, UsageLimited, Unavailable, MachineFailed:
		return false
	}
	return !r.Unsent
}

// Recovery is what must be done before an agent whose turn has failed can be prompted again.
type Recovery int

// The ways to recover.
const (
	// KeepProcess means that the same process takes the next prompt.
	KeepProcess Recovery = iota
	// ReplaceProcess means that the agent gets a new process, and that this does not count as a restart.
	ReplaceProcess
	// Restart means that the agent is at fault. It gets a new process if [Retries.MayRestart] allows that.
	Restart
	// HaltForProvider means that the agent must wait until a person has dealt with its provider.
	HaltForProvider
	// HaltForWorker means that the agent must wait for a person, because its worker is still gone after maxBackoffs
	// retries.
	HaltForWorker
	// HaltForMachine means that the agent must wait until a person has dealt with the machine.
	HaltForMachine
)

// Recovery says what to do after a turn that ended with result, once EndTurn has recorded it. The caller sets
// workIsDone if the agent has nothing left to do. A failure then costs the agent no restart.
func (s *Session) Recovery(result Result, workIsDone bool) Recovery {
	outOfBackoffs := s.Backoffs > maxBackoffs
	switch outcome := result.Outcome; {
	case outcome == Finished, outcome == Interrupted:
		return KeepProcess
	case outcome == WorkerLost && outOfBackoffs:
		return HaltForWorker
	case outcome == WorkerLost, outcome == Evicted, outcome == OverAllowance, workIsDone:
		return ReplaceProcess
	case outcome == Throttled, outcome == UsageLimited:
		return KeepProcess
	case outcome == Unavailable:
		return HaltForProvider
	case outcome == MachineFailed:
		return HaltForMachine
	}
	return Restart
}
