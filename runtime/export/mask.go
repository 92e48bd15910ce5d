package export

import (
	"cmp"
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
	secretName = regexp.MustCompile(`(?i)(KEY|TOKEN|SECRET|PASSWORD|PASSWD|PASSPHRASE|CREDENTIAL|COOKIE|AUTHORIZATION|(^|[_-])(PASS|PAT|AUTH|DSN))S?($|[_\d-])`)
	placeName  = regexp.MustCompile(`(?i)_(FILE|PATH|DIR|SOCK)$`)
	scheme     = regexp.MustCompile(`(?i)^(bearer|basic|token) `)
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
	if len(value) < 8 || word && len(value) < 12 {
		return
	}
	quoted, _ := json.Marshal(value) // a string always can be
	for _, spelling := range []string{value, string(quoted[1 : len(quoted)-1]), url.QueryEscape(value)} {
		if !slices.Contains(m.known, spelling) {
			m.known = append(m.known, spelling)
		}
	}
}

// cut is a stretch of a text that is to go, and the mark that stands in its place.
type cut struct {
	start, end int
	mark       string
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
func (m *masker) find(s string) []cut {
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
		cuts[i].start += skipped[sort.SearchInts(plain, c.start+1)]
		cuts[i].end += skipped[sort.SearchInts(plain, c.end)]
	}
	return cuts
}

func (m *masker) findPlain(s string) []cut {
	cuts := cutsBetween(s, policy.Mask(s))
	for _, value := range m.known {
		for at := 0; ; at += len(value) {
			i := strings.Index(s[at:], value)
			if i < 0 {
				break
			}
			at += i
			cuts = append(cuts, cut{at, at + len(value), "[masked secret]"})
		}
	}
	return merged(cuts)
}

var policyMark = regexp.MustCompile(`\[masked [A-Za-z ]{1,30}\]`)

// cutsBetween works out where policy.Mask changed a text, by finding in turn what it left.
func cutsBetween(s, masked string) (cuts []cut) {
	if s == masked {
		return nil
	}
	marks, kept := policyMark.FindAllString(masked, -1), policyMark.Split(masked, -1)
	start := len(kept[0])
	for i, mark := range marks {
		next := kept[i+1]
		end := len(s) - len(next)
		if strings.HasPrefix(s[start:], mark+next) && (i < len(marks)-1 || start+len(mark) == end) {
			start += len(mark + next) // the text itself has these words
			continue
		} else if i < len(marks)-1 {
			end = start + strings.Index(s[start:], next)
		}
		cuts, start = append(cuts, cut{start, end, mark}), end+len(next)
	}
	return cuts
}

// merged puts cuts in order, and makes one of those that overlap.
func merged(cuts []cut) []cut {
	slices.SortStableFunc(cuts, func(a, b cut) int { return cmp.Compare(a.start, b.start) })
	apart := cuts[:0]
	for _, c := range cuts {
		if last := len(apart) - 1; last >= 0 && c.start < apart[last].end {
			apart[last].end = max(apart[last].end, c.end)
		} else {
			apart = append(apart, c)
		}
	}
	return apart
}

// splice makes the cuts in s, which is the piece of a longer text that begins at offset.
// If there is a spare, what it returns of each stretch is kept.
func splice(s string, offset int, cuts []cut, spare func(start, end int) string) string {
	var b strings.Builder
	done := 0
	first := sort.Search(len(cuts), func(i int) bool { return cuts[i].end > offset })
	for _, c := range cuts[first:] {
		if c.start >= offset+len(s) {
			break
		}
		start := max(c.start-offset, 0)
		b.WriteString(s[done:start])
		if c.start >= offset {
			b.WriteString(c.mark)
		}
		if done = min(c.end-offset, len(s)); spare != nil {
			b.WriteString(spare(start, done))
		}
	}
	if done == 0 {
		return s
	}
	return b.String() + s[done:]
}
