package export

import (
	"archive/zip"
	"bytes"
	"encoding/json"
	"io"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"

	"github.com/muster/muster/runtime/api"
	"github.com/muster/muster/runtime/core"
	"github.com/muster/muster/runtime/policy"
	"github.com/muster/muster/runtime/transcript"
)

// These are made up, and put together here so that no scanner takes this file for a leak.
var (
	token            = "ghp_" + "Zq8Lm3Xv7Rt1Kp9Wd4Hs6Bn2Jc5Fy0GaTe7U"
	unprefixedSecret = "q8Lm3Xv7Rt1Kp9Wd4Hs6Bn2J"
	keyBody          = strings.Repeat("MIIEowIBAAKCAQEAu7Zq8Lm3Xv7Rt1Kp9Wd4Hs6Bn2Jc5Fy0GaTe7UoPiMnBvCxZ\n", 20)
	pem              = "-----BEGIN " + "PRIVATE KEY-----\n" + keyBody + "-----END PRIVATE KEY-----\n"
	password         = `correct "horse" <battery>`
)

// unpacked returns all the content of an export.
func unpacked(h *harness, format string) string {
	data := h.export(format)
	if format != "bundle" {
		return string(data)
	}
	archive, err := zip.NewReader(bytes.NewReader(data), int64(len(data)))
	h.must(err)
	var all strings.Builder
	for _, f := range archive.File {
		r, err := f.Open()
		h.must(err)
		_, err = io.Copy(&all, r)
		h.must(err)
	}
	return all.String()
}

func TestNoFormatHoldsASecret(t *testing.T) {
	h := newHarness(t)
	base := h.head().Commit
	h.Env = []string{
		"DB_PASSWORD=" + password,
		"REFERRED=by-reference-1",
		"DATABASE_URL=postgres://ada:in-a-url-1@db/shop",
		// The values below must stay readable. The first is a common word, the second does not have a secret's name, and
		// the third is a commit's id.
		"SORT_KEY=executor",
		"KEYBOARD=plain-words-1",
		"CACHE_KEY=" + string(base),
	}
	all := strings.Join(
		[]string{token, pem, password, "by-reference-1", "in-a-url-1", "stored-key-1", "plain-words-1"},
		" ",
	)
	started := h.started("plain-words-1 " + all)
	started.Settings.Providers["one"] = core.Provider{
		Env: map[string]string{"MODE": "stored-mode", "API_KEY": "stored-key-1"},
	}
	started.Settings.Profiles["code"] = core.Profile{Role: core.Executor, MCPServers: []core.MCPServer{
		{
			Env:     map[string]string{"A": "stored-env"},
			Headers: map[string]string{"Authorization": "Bearer ${REFERRED}", "B": "stored-header"},
		},
	}}
	h.emit(
		"",
		"",
		started,
		core.PlanApproved{Plan: core.Plan{Tasks: []core.TaskSpec{{ID: core.TaskID(token), Title: all}}}},
	)
	h.attempt(
		core.TaskID(token),
		"m",
		map[string]string{"key.pem": pem, "all": all + "\n", token: "named\n", "plain-words-1": "x\n"},
	)
	payload, _ := json.Marshal(map[string]any{"password": unprefixedSecret, token: []any{all, 1e30}})
	var sent core.MessageSent
	h.must(json.Unmarshal([]byte(`{"message_id": "m1", "to": "m", "payload": `+string(payload)+`}`), &sent))
	h.emit("", "m", sent, core.MemoryWritten{Key: "api_key", Value: unprefixedSecret})
	h.merge(core.TaskID(token))
	h.flush()
	h.say(
		"m",
		transcript.Entry{Kind: transcript.Prompt, Text: all},
		transcript.Entry{Kind: transcript.Plan, Plan: []transcript.PlanStep{{Text: all}}},
		transcript.Entry{
			Kind: transcript.Tool,
			Tool: &transcript.ToolCall{Command: all, Diffs: []transcript.Diff{{New: all}}, Output: all},
		},
	)
	// The test looks for parts of the secrets, so that it also finds one that is escaped or only partly masked.
	secretParts := []string{
		token[4:20], unprefixedSecret, keyBody[:16], "horse", "by-reference", "in-a-url", "stored-",
	}
	for format := range formats {
		got := unpacked(h, format)
		for _, secret := range secretParts {
			if at := strings.Index(got, secret); at >= 0 {
				t.Errorf("%s holds %q: %q", format, secret, got[max(at-80, 0):at])
			}
		}
		wantAll(t, got, "masked", "plain-words-1", string(base[:12]))
	}
	changes, err := h.bundle().Changes(t.Context(), core.Span{From: base, To: h.run.Tip.Commit})
	lines := strings.Count(pem, "\n")
	keptItsLines := func(c core.Change) bool { return c.Path == "key.pem" && c.Added == lines }
	if err != nil || !slices.ContainsFunc(changes, keptItsLines) {
		t.Errorf("a masked key should keep its %d lines: %v, %v", lines, changes, err)
	}
}

func TestSplitSecretsAreMasked(t *testing.T) {
	h, rng := newHarness(t), rand.New(rand.NewPCG(3, 4))
	h.Env = []string{"DB_PASSWORD=" + password}
	h.start()
	pieces := []string{
		token, pem, password, "token = " + unprefixedSecret, "[masked secret]", strings.Repeat("word ", 200),
	}
	var said strings.Builder
	for said.Len() < 3*windowSize {
		said.WriteString(pieces[rng.IntN(len(pieces))] + " ")
	}
	for rest := said.String(); rest != ""; {
		n := min(len(rest), 1+rng.IntN(1<<rng.IntN(10)))
		h.say("a", transcript.Entry{Kind: transcript.Say, Text: rest[:n]})
		if rng.IntN(5) == 0 {
			h.say("a", transcript.Entry{Kind: transcript.Terminal, Text: "."})
		}
		rest = rest[n:]
	}
	say := func(s string) transcript.Entry { return transcript.Entry{Kind: transcript.Say, Text: s} }
	noise := transcript.Entry{Kind: transcript.Terminal, Text: strings.Repeat("noise\n", windowSize/3)}
	h.say(
		"b",
		say("done"),
		noise,
		say(token[:9]),
		say(token[9:]+" "+token[:9]),
		noise,
		say(token[9:]+" \x1b[1m"+token[:4]+"\x1b[m\x1b[K"+token[4:]+"\x1b[m."),
	)
	b := h.bundle()
	for stream, want := range map[string]string{
		"a": strings.ReplaceAll(policy.Mask(said.String()), password, "[masked secret]"),
		"b": "done[masked GitHub token] [masked GitHub token] \x1b[1m[masked GitHub token]\x1b[m.",
	} {
		part, err := b.Output(t.Context(), api.OutputRequest{Stream: stream, Max: 1 << 30})
		h.must(err)
		if got := textOf(part.Data, transcript.Say); got != want {
			at := 0
			for at < min(len(got), len(want)) && got[at] == want[at] {
				at++
			}
			t.Errorf("%s at %d: %.200q, not %.200q", stream, at, got[max(at-50, 0):], want[max(at-50, 0):])
		}
	}
}

func TestDiffsKeepTheirLinesAcrossWindows(t *testing.T) {
	diff := strings.Repeat("+"+strings.ReplaceAll(pem, "\n", "\n+")+"\n-"+token+"\n", 1500)
	var out strings.Builder
	w := newMasker(nil).diff(&out)
	// The LimitReader hides the reader's WriteTo method, so that the diff is written in small pieces.
	source := io.LimitReader(strings.NewReader(diff), 1<<30)
	if _, err := io.CopyBuffer(w, source, make([]byte, 999)); err != nil {
		t.Fatal(err)
	}
	if err := w.Close(); err != nil {
		t.Fatal(err)
	}
	// The first 27 bytes are the BEGIN line. The line breaks after it and after the 20 lines of the key must stay.
	each := "+" + pem[:27] + "[masked private key]" + strings.Repeat("\n+", 21) +
		"-----END PRIVATE KEY-----\n+\n-[masked GitHub token]\n"
	if rest := strings.ReplaceAll(out.String(), each, ""); rest != "" || out.Len() != 1500*len(each) {
		t.Errorf("the masked diff should be 1500 copies of %q, and this is left over: %.400q", each, rest)
	}
}
