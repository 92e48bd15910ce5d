package main

import (
	"bufio"
	"fmt"
	"io"
	"strings"
	"testing"
	"time"

	"github.com/tidwall/gjson"
)

// BenchmarkFirstReply times a new conversation from the command to the first byte of its reply, with the daemon
// running. For comparison, each round also times the same provider alone, from the start of its process to its first
// chunk of text.
func BenchmarkFirstReply(b *testing.B) {
	const rounds = 15
	r := newHarness(b, "", "- {contains: Hello, steps: [{say: Hi.}]}\n")
	r.run("muster", "chat", "Hello.") // This starts the daemon.
	for b.Loop() {
		var withMuster, alone []time.Duration
		for range rounds {
			withMuster = append(withMuster, firstByteOfChat(r))
			alone = append(alone, firstChunkOfProvider(r))
		}
		b.ReportMetric(medianMilliseconds(withMuster), "ms-muster")
		b.ReportMetric(medianMilliseconds(alone), "ms-alone")
	}
}

func firstByteOfChat(r harness) time.Duration {
	cmd := r.command(r.path("bin/muster"), "chat", "Hello.")
	out, err := cmd.StdoutPipe()
	r.must(err)
	start := time.Now()
	r.must(cmd.Start())
	_, err = out.Read(make([]byte, 1))
	took := time.Since(start)
	r.must(err)
	_, err = io.Copy(io.Discard, out)
	r.must(err)
	r.must(cmd.Wait())
	return took
}

func firstChunkOfProvider(r harness) time.Duration {
	cmd := r.command(r.path("bin/muster"), scriptedAgent, r.path("script.yaml"))
	in, err := cmd.StdinPipe()
	r.must(err)
	out, err := cmd.StdoutPipe()
	r.must(err)
	lines := bufio.NewReader(out)
	// request sends a request to the provider, and returns the first line of its output that contains awaited.
	request := func(id int, method, params, awaited string) (line string) {
		_, err := fmt.Fprintf(in, `{"jsonrpc":"2.0","id":%d,"method":%q,"params":%s}`+"\n", id, method, params)
		for err == nil && !strings.Contains(line, awaited) {
			line, err = lines.ReadString('\n')
		}
		r.must(err)
		return line
	}
	start := time.Now()
	r.must(cmd.Start())
	request(1, "initialize", `{"protocolVersion":1}`, `"result"`)
	opened := request(2, "session/new", fmt.Sprintf(`{"cwd":%q,"mcpServers":[]}`, r.repo()), `"result"`)
	prompt := `{"sessionId":%q,"prompt":[{"type":"text","text":"Hello.\n\n` +
		`muster: role=developer task=main attempt=1 reason=assignment"}]}`
	request(3, "session/prompt", fmt.Sprintf(prompt, gjson.Get(opened, "result.sessionId").Str), "agent_message_chunk")
	took := time.Since(start)
	r.must(in.Close())
	r.must(cmd.Wait())
	return took
}
