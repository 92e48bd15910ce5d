// Package machine shares one machine between the runs of all repositories.
//
// Each repository has its own daemon, so the daemons agree through files in a common folder. A [Limiter] stands in
// front of the local worker. It lets an agent or a check start only when it has a slot, and it tells each run of a
// usage limit that another run has met.
//
// No run can wait for ever on another:
//
//   - Agents and checks have separate slots, and nothing waits for a slot while it holds one.
//   - An agent that waits for another agent does so between turns. Its process is then idle, and is stopped if another
//     agent needs the slot. The same goes for a process that was started early.
//   - An agent that waits for a person in the middle of a turn gives up its slot until it has the answer.
//   - The slots of a daemon that was killed are freed, because the kernel releases its file lock.
package machine
