// Package acp is a client for version 1 of the Agent Client Protocol, which coding agents speak. It also holds
// the presets, which say how to start the agents that muster knows.
//
// The package starts no process. The caller gets a [Launch] from a [Preset], starts the agent with those
// arguments and variables, and passes the agent's two pipes to [Connect]. It then opens a session with
// [Conn.Open] and sends prompts with [Conn.Prompt]. A [Handler] receives the agent's output and answers its
// requests.
package acp
