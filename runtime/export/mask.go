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

// A masker finds secrets: text that has the shape of one, and values that are known to be secret. It reports each as a
// [policy.Cut], which is a range of bytes with the mark that replaces them.
type masker struct {
	env   map[string]string // env is for expanding ${NAME} in a run's settings.
	known []string          // known holds the secret values, in each of their encodings.
}

func newMasker(env []string) *masker {
	m := &masker{env: map[string]string{}}
	for _, pair := range env {
		name, value, _ := strings.Cut(pair, "=")
		m.env[name] = value
		m.rememberVariable(name, value)
	}
	return m
}

var (
	// secretName matches the name of a variable or a header that holds a secret. A word must end a part of the name,
	// so that PATH and AUTHOR do not match. PASS, PAT, AUTH and DSN must also start one, so that BYPASS does not.
	secretName = regexp.MustCompile(
		`(?i)(KEY|TOKEN|SECRET|PASSWORD|PASSWD|PASSPHRASE|CREDENTIAL|COOKIE|AUTHORIZATION|` +
			`(^|[_-])(PASS|PAT|AUTH|DSN))S?($|[_\d-])`,
	)
	// locationName matches a name such as KEY_FILE, whose value only says where a secret is.
	locationName = regexp.MustCompile(`(?i)_(FILE|PATH|DIR|SOCK)$`)
	// authScheme matches the word before the secret in an Authorization header.
	authScheme = regexp.MustCompile(`(?i)^(bearer|basic|token) `)
)

// rememberVariable remembers the secret parts of an environment variable or an HTTP header.
func (m *masker) rememberVariable(name, value string) {
	// The password in a URL is secret whatever the variable is called.
	if u, err := url.Parse(value); err == nil {
		password, _ := u.User.Password()
		m.rememberValue(password)
	}
	if !secretName.MatchString(name) || locationName.MatchString(name) {
		return
	}
	// Each line is remembered by itself, since a diff or a terminal puts other bytes between the lines.
	for line := range strings.Lines(authScheme.ReplaceAllString(value, "")) {
		m.rememberValue(strings.TrimSpace(line))
	}
}

// A value with fewer bytes than these could be a common word, and is not masked.
const (
	minSecret          = 8
	minSecretOfLetters = 12
)

// rememberValue remembers a value and its usual encodings, unless the value could be a common word.
func (m *masker) rememberValue(value string) {
	onlyLetters := !strings.ContainsFunc(value, func(r rune) bool { return !unicode.IsLetter(r) })
	if len(value) < minSecret || (onlyLetters && len(value) < minSecretOfLetters) {
		return
	}
	quoted, _ := json.Marshal(value) // A string always has a JSON form.
	jsonEscaped := string(quoted[1 : len(quoted)-1])
	for _, spelling := range []string{value, jsonEscaped, url.QueryEscape(value)} {
		if !slices.Contains(m.known, spelling) {
			m.known = append(m.known, spelling)
		}
	}
}

// text returns s with its secrets masked.
func (m *masker) text(s string) string { return m.labelled("", s) }

// labelled returns s with its secrets masked. The label, such as "password", may show that s is a secret. It is not
// part of the result.
func (m *masker) labelled(label, s string) string {
	if label != "" {
		label += ": "
	}
	return applyCuts(s, len(label), m.find(label+s), nil)
}

var colourCode = regexp.MustCompile(`\x1b\[[0-9;:]*[mK]`)

// find returns the secrets in a text, ignoring colour codes. The cuts are in order and do not overlap.
func (m *masker) find(s string) []policy.Cut {
	if !strings.Contains(s, "\x1b[") {
		return m.findPlain(s)
	}
	var (
		plain       strings.Builder // plain is s without its colour codes.
		codeOffsets []int           // codeOffsets[i] is the offset in plain at which code i was removed.
		codeBytes   = []int{0}      // codeBytes[n] is the length of the first n codes together.
		copiedTo    int             // copiedTo is how much of s has been copied or skipped.
	)
	for _, code := range colourCode.FindAllStringIndex(s, -1) {
		start, end := code[0], code[1]
		plain.WriteString(s[copiedTo:start])
		copiedTo = end
		codeOffsets = append(codeOffsets, plain.Len())
		codeBytes = append(codeBytes, end-plain.Len())
	}
	plain.WriteString(s[copiedTo:])
	cuts := m.findPlain(plain.String())
	// The cuts' offsets are moved back into s. A code at either edge of a cut stays outside it.
	for i, c := range cuts {
		codesBeforeStart := sort.SearchInts(codeOffsets, c.Start+1)
		codesBeforeEnd := sort.SearchInts(codeOffsets, c.End)
		cuts[i].Start += codeBytes[codesBeforeStart]
		cuts[i].End += codeBytes[codesBeforeEnd]
	}
	return cuts
}

func (m *masker) findPlain(s string) []policy.Cut {
	cuts := policy.FindSecrets(s)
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

// applyCuts replaces each cut in s with its mark. s is a piece of a longer text, and begins at offset in it. The cuts'
// offsets are in that longer text. If preserve is not nil, it returns the bytes of s[start:end] that must stay although
// they are in a cut, such as line breaks.
func applyCuts(s string, offset int, cuts []policy.Cut, preserve func(start, end int) string) string {
	var b strings.Builder
	done := 0 // done is how much of s has been written or cut.
	first := sort.Search(len(cuts), func(i int) bool { return cuts[i].End > offset })
	for _, c := range cuts[first:] {
		if c.Start >= offset+len(s) {
			break
		}
		start := max(c.Start-offset, 0)
		b.WriteString(s[done:start])
		if c.Start >= offset { // A cut that began in an earlier piece got its mark there.
			b.WriteString(c.Mark)
		}
		done = min(c.End-offset, len(s))
		if preserve != nil {
			b.WriteString(preserve(start, done))
		}
	}
	if done == 0 {
		return s
	}
	return b.String() + s[done:]
}
