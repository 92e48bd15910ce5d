package text

import (
	"strings"
	"testing"
	"unicode"
	"unicode/utf8"
)

// cleanCases maps an input of Clean to its result.
var cleanCases = map[string]string{
	"plain\ttext\n任务 é 👩‍💻 \ufffd":              "plain\ttext\n任务 é 👩‍💻 \ufffd",
	"\x1b[1;31mred\x1b[0m":                      "red",
	"a\x1b]52;c;Zm9v\ab":                        "ab",
	"\x1b]8;;http://x\x1b\\link\x1b]8;;\x1b\\":  "link",
	"\x1bP+q544e\x1b\\\x1b(B\x1bcdone":          "done",
	"\x1b]0;no terminator\nthe next line stays": "\nthe next line stays",
	"\x1b[12é":                  "é",
	"one\r\ntwo\x00\b\x7f":      "one\ntwo",
	"\u009b31m":                 "31m",
	"if \u202etrue\u2066\u061c": "if true",
	"a\u2028b":                  "a\nb",
	"bad \xff end \xe4\xbb":     "bad \ufffd end \ufffd",
	"\xe2\x80\x00\xae":          "\ufffd\ufffd\ufffd",
	"ends in \x1b[":             "ends in ",
}

func TestClean(t *testing.T) {
	for in, want := range cleanCases {
		if got := Clean(in); got != want {
			t.Errorf("Clean(%q) = %q, want %q", in, got, want)
		}
	}
	if n := testing.AllocsPerRun(10, func() { Clean("already clean\n任务") }); n > 0 {
		t.Errorf("clean text costs %v allocations", n)
	}
}

func FuzzClean(f *testing.F) {
	for in := range cleanCases {
		f.Add(in)
	}
	unsafe := func(r rune) bool {
		return (unicode.IsControl(r) && r != '\n' && r != '\t') || unicode.Is(unicode.Bidi_Control, r)
	}
	f.Fuzz(func(t *testing.T, in string) {
		for _, out := range []string{Clean(in), RenderTerminal([]byte(in)), Line(in, 20), ShowInvisible(in)} {
			if !utf8.ValidString(out) || strings.ContainsFunc(out, unsafe) || Clean(out) != out {
				t.Fatalf("%q gave the unsafe %q", in, out)
			}
		}
		var c Cleaner
		var cleaned []byte
		var screen strings.Builder
		w := NewScreenWriter(&screen)
		for i := range len(in) {
			cleaned = c.Append(cleaned, in[i:i+1])
			_, _ = w.WriteString(in[i : i+1])
		}
		if got := string(c.Finish(cleaned)); got != Clean(in) {
			t.Errorf("%q byte by byte gave %q, whole %q", in, got, Clean(in))
		}
		_ = w.Close()
		// A line that is longer than maxHeldLine is passed on early, and cleaning can triple a line's length.
		if len(in) < maxHeldLine/4 && screen.String() != RenderTerminal([]byte(in)) {
			t.Errorf("%q byte by byte drew %q, whole %q", in, screen.String(), RenderTerminal([]byte(in)))
		}
	})
}

func TestShowInvisible(t *testing.T) {
	for in, want := range map[string]string{
		`grep 'a\nb' 任务`:                 `grep 'a\nb' 任务`,
		"ls\nrm x\r\x1b[2K\t":            "ls⟨LF⟩\nrm x⟨CR⟩⟨ESC⟩[2K⟨TAB⟩",
		"a\u202e\u200b\u00a0\u3164\xff":  "a⟨U+202E⟩⟨U+200B⟩⟨U+00A0⟩⟨U+3164⟩⟨0xFF⟩",
		"b\ufe0f\U000e0041\u2800\u009b.": "b⟨U+FE0F⟩⟨U+E0041⟩⟨U+2800⟩⟨U+009B⟩.",
	} {
		if got := ShowInvisible(in); got != want {
			t.Errorf("ShowInvisible(%q) = %q, want %q", in, got, want)
		}
	}
}

func TestLine(t *testing.T) {
	for _, c := range []struct {
		in    string
		limit int
		want  string
	}{
		{" \x1b[1mtwo\r\n\tlines ", 9, "two lines"},
		{"two lines", 8, "two lin…"},
		{"two lines", 5, "two…"},
		{"任务一二", 3, "任务…"},
		{"ab", 1, "…"},
		{"ab", 0, ""},
	} {
		if got := Line(c.in, c.limit); got != c.want {
			t.Errorf("Line(%q, %d) = %q, want %q", c.in, c.limit, got, c.want)
		}
	}
}

func TestShortenKeepsBothEndsWithinTheLimit(t *testing.T) {
	long := "<" + strings.Repeat("任", 100) + ">"
	for n := range len(long) + 1 {
		got := Shorten(long, n)
		hasRoomForEnds := n > 40 // The mark in the middle takes 25 bytes.
		hasEnds := strings.HasPrefix(got, "<") && strings.HasSuffix(got, ">")
		if len(got) > n || !utf8.ValidString(got) || (hasRoomForEnds && !hasEnds) {
			t.Fatalf("Shorten to %d = %q, want valid UTF-8 within the limit, with both ends if there is room", n, got)
		}
	}
}

func TestRenderTerminal(t *testing.T) {
	for in, want := range map[string]string{
		"one\r\ntwo\r\r\nthree":              "one\ntwo\nthree",
		"fetching 10%\rfetching 99%\rok\r\n": "ok\n",
		"kept\r":                             "kept",
		"spin\r\x1b[K\nnext":                 "\nnext",
		"1/2\x1b[2K\x1b[1G2/2\x1b[K\n":       "2/2\n",
		"a\n\bwait 任\b/\b-":                  "a\nwait -",
	} {
		if got := RenderTerminal([]byte(in)); got != want {
			t.Errorf("RenderTerminal(%q) = %q, want %q", in, got, want)
		}
	}
}

func BenchmarkClean(b *testing.B) {
	s := strings.Repeat("an ordinary line of an agent's message\n", 100)
	b.SetBytes(int64(len(s)))
	for b.Loop() {
		Clean(s)
	}
}
