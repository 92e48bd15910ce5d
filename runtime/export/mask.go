package export

import (
	"encoding/json"
	"net/url"
	"regexp"
	"slices"
	"sort"
	"strings"
	"unicode"

	"github.com/muster/muster/runtime/policy"
)

// masker finds secrets: those that look like one, and those that it has been told.
type masker struct {
	env   map[string]string
	known []string
}

func newMasker(env []string) *masker {
	m := &masker{env: map[string]string{}}
	for _, pair := range env {
		name, value, _ := strings.Cut(pair, "=")
		m.env[name] = value
		m.learn(name, value)
	}
	return m
}

var (
	secretName = regexp.MustCompile(
		`(?i)(KEY|TOKEN|SECRET|PASSWORD|PASSWD|PASSPHRASE|CREDENTIAL|COOKIE|AUTHORIZATION|(^|[_-])(PASS|PAT|AUTH|DSN))S?($|[_\d-])`,
	)
	placeName = regexp.MustCompile(`(?i)_(FILE|PATH|DIR|SOCK)$`)
	scheme    = regexp.MustCompile(`(?i)^(bearer|basic|token) `)
)

// learn takes note of what is secret in a variable or a header.
func (m *masker) learn(name, value string) {
	if u, err := url.Parse(value); err == nil {
		password, _ := u.User.Password()
		m.know(password)
	}
	if !secretName.MatchString(name) || placeName.MatchString(name) {
		return
	}
	// Line by line, since a diff or a terminal puts something between them.
	for line := range strings.Lines(scheme.ReplaceAllString(value, "")) {
		m.know(strings.TrimSpace(line))
	}
}

// know takes note of a value and its usual spellings, unless it could be a common word.
func (m *masker) know(value string) {
	word := !strings.ContainsFunc(value, func(r rune) bool { return !unicode.IsLetter(r) })
	if len(value) < 8 || (word && len(value) < 12) {
		return
	}
	quoted, _ := json.Marshal(value) // a string always can be
	for _, spelling := range []string{value, string(quoted[1 : len(quoted)-1]), url.QueryEscape(value)} {
		if !slices.Contains(m.known, spelling) {
			m.known = append(m.known, spelling)
		}
	}
}

func (m *masker) text(s string) string { return m.labelled("", s) }

// labelled masks a value that may be given away by its label, such as "password".
func (m *masker) labelled(label, s string) string {
	if label != "" {
		label += ": "
	}
	return splice(s, len(label), m.find(label+s), nil)
}

var colour = regexp.MustCompile(`\x1b\[[0-9;:]*[mK]`)

// find returns the secrets in a text as it reads on a terminal, in order and apart.
func (m *masker) find(s string) []policy.Cut {
	if !strings.Contains(s, "\x1b[") {
		return m.findPlain(s)
	}
	// The colour code i stood at plain[i] of the text without them, and skipped[i] bytes of code came before it.
	plain, skipped := []int{}, []int{0}
	var b strings.Builder
	for i, code := range colour.FindAllStringIndex(s, -1) {
		b.WriteString(s[b.Len()+skipped[i] : code[0]])
		plain, skipped = append(plain, b.Len()), append(skipped, code[1]-b.Len())
	}
	cuts := m.findPlain(b.String() + s[b.Len()+skipped[len(plain)]:])
	for i, c := range cuts {
		cuts[i].Start += skipped[sort.SearchInts(plain, c.Start+1)]
		cuts[i].End += skipped[sort.SearchInts(plain, c.End)]
	}
	return cuts
}

func (m *masker) findPlain(s string) []policy.Cut {
	cuts := policy.Cuts(s)
	for _, value := range m.known {
		for at := 0; ; at += len(value) {
			i := strings.Index(s[at:], value)
			if i < 0 {
				break
			}
			at += i
			cuts = append(cuts, policy.Cut{Start: at, End: at + len(value), Mark: "[masked secret]"})
		}
	}
	return policy.Merged(cuts)
}

// splice makes the cuts in s, which is the piece of a longer text that begins at offset.
// If there is a spare, what it returns of each stretch is kept.
func splice(s string, offset int, cuts []policy.Cut, spare func(start, end int) string) string {
	var b strings.Builder
	done := 0
	first := sort.Search(len(cuts), func(i int) bool { return cuts[i].End > offset })
	for _, c := range cuts[first:] {
		if c.Start >= offset+len(s) {
			break
		}
		start := max(c.Start-offset, 0)
		b.WriteString(s[done:start])
		if c.Start >= offset {
			b.WriteString(c.Mark)
		}
		done = min(c.End-offset, len(s))
		if spare != nil {
			b.WriteString(spare(start, done))
		}
	}
	if done == 0 {
		return s
	}
	return b.String() + s[done:]
}
