package policy

import (
	"iter"
	"slices"
	"strings"

	"github.com/muster/muster/runtime/lazy"
)

// A secret is the position of a credential in a text.
type secret struct {
	start, end int
	kind       string
	// guessed says that the value was recognised only by how it looks and by the text around it. Made-up values in tests
	// look the same.
	guessed bool
}

// Cut is a range of a text that is to be masked, and the mark that replaces it.
type Cut struct {
	Start, End int
	Mark       string
}

// Cuts finds the secrets in a text. The ranges may overlap.
func Cuts(text string) (cuts []Cut) {
	for _, s := range findSecrets(text) {
		cuts = append(cuts, Cut{Start: s.start, End: s.end, Mark: "[masked " + s.kind + "]"})
	}
	return cuts
}

// Merged sorts cuts, and joins those that overlap.
func Merged(cuts []Cut) []Cut {
	slices.SortStableFunc(cuts, func(a, b Cut) int { return a.Start - b.Start })
	joined := cuts[:0]
	for _, c := range cuts {
		if last := len(joined) - 1; last >= 0 && c.Start < joined[last].End {
			joined[last].End = max(joined[last].End, c.End)
		} else {
			joined = append(joined, c)
		}
	}
	return joined
}

// Mask replaces the secrets in a text. It never adds or splits a quote or an escape sequence.
func Mask(text string) string {
	var out strings.Builder
	done := 0
	for _, c := range Merged(Cuts(text)) {
		out.WriteString(text[done:c.Start] + c.Mark)
		done = c.End
	}
	return out.String() + text[done:]
}

func findSecrets(text string) []secret {
	if len(text) < shortestToken {
		return nil
	}
	return slices.Concat(findKeys(text), findInURLs(text), findTokens(text))
}

const (
	shortestToken = 20
	privateKey    = "private key"
)

var (
	keyHeader = lazy.Regexp(`^-----BEGIN [A-Z0-9 ]{0,20}PRIVATE KEY(?: BLOCK)?-----`)
	// keyLine matches the base64 text of a key's body.
	keyLine = lazy.Regexp(`[A-Za-z0-9+/]{40}`)
	// keyRest matches the body of a key that has no footer. Such a key ends with its last long line.
	keyRest = lazy.Regexp(`^(?:[^-]{0,200}?[A-Za-z0-9+/=]{40,})+`)
	// urlPassword and webhook match what follows "://", and capture the secret. urlPassword also captures the host.
	urlPassword = lazy.Regexp(`^[^\s:/@"'\\]{0,64}:([^\s/@"'\\<>${}]{8,128})@([\w.-]+)`)
	webhook     = lazy.Regexp(`^(?:hooks\.slack\.com/services/T\w+/B\w+|discord\.com/api/webhooks/\d+)/([\w-]{24,})`)
)

// findKeys finds the bodies of private keys, which lie between the header and the footer.
func findKeys(text string) (found []secret) {
	const begin, end, maxHeader, longest = "-----BEGIN ", "-----END ", 400, 16 << 10
	for at := range occurrences(text, begin) {
		header := keyHeader().FindString(text[at:min(len(text), at+64)])
		start := at + len(header)
		body, _, _ := strings.Cut(text[start:min(len(text), start+longest)], begin)
		body, _, closed := strings.Cut(body, end)
		first := keyLine().FindStringIndex(body[:min(len(body), maxHeader)])
		if header == "" || first == nil {
			continue
		}
		if !closed {
			body = body[:first[0]+len(keyRest().FindString(body[first[0]:]))]
		}
		found = append(found, secret{start: start, end: start + len(body), kind: privateKey})
	}
	return found
}

func findInURLs(text string) (found []secret) {
	for at := range occurrences(text, "://") {
		at += len("://")
		rest := text[at:min(len(text), at+longestToken)]
		if m := webhook().FindStringSubmatchIndex(rest); m != nil && isVaried(rest[m[2]:m[3]]) &&
			!isPlaceholder(rest[m[2]:m[3]]) {
			found = append(found, secret{start: at + m[2], end: at + m[3], kind: "webhook key"})
		}
		if !strings.Contains(rest, "@") {
			continue
		}
		if m := urlPassword().FindStringSubmatchIndex(rest); m != nil &&
			looksLikeRealPassword(rest[m[2]:m[3]], rest[m[4]:m[5]]) {
			found = append(found, secret{start: at + m[2], end: at + m[3], kind: "password in a URL", guessed: true})
		}
	}
	return found
}

func looksLikeRealPassword(password, host string) bool {
	local := !strings.Contains(host, ".") || strings.HasPrefix(host, "127.") || strings.Contains(host, "example")
	return !local && looksRandom(password) && !isPlaceholder(password)
}

// occurrences yields each index of sub in text.
func occurrences(text, sub string) iter.Seq[int] {
	return func(yield func(int) bool) {
		for at := 0; ; at += len(sub) {
			i := strings.Index(text[at:], sub)
			at += i
			if i < 0 || !yield(at) {
				return
			}
		}
	}
}
