// Package acp talks to coding agents over version 1 of the Agent Client
// Protocol, and knows the ways of five of them.
//
// It starts no process. The caller asks a [Preset] for a [Launch], starts the
// agent as that says, and gives its two pipes to [Connect]. Then it opens a
// session with [Conn.Open] and takes turns with [Conn.Prompt], while a
// [Handler] receives what the agent says and answers what it asks.
package acp
