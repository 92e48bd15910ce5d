// Package machine shares one machine between the runs of all repositories.
//
// Each repository has its own daemon, so the daemons agree through files in a common folder. The effects of a run
// pass through a [Limiter] on their way to the local worker. A slot is room for one agent or one check, and the limiter
// lets an agent or a check start only when it has a slot. It also tells each run of a provider's usage limit that
// another run has reached.
//
// No run can wait for ever on another:
//
//   - Agents and checks have separate slots, and nothing waits for a slot while it holds one.
//   - An agent that waits for another agent does so between turns. Its process is then idle, and is stopped if another
//     agent needs the slot. The same goes for a process that was started early.
//   - An agent that waits for a person in the middle of a turn gives up its slot until it has the answer.
//   - The slots of a daemon that was killed are freed, because the kernel releases its file lock.
package machine
