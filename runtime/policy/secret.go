package policy

import (
	"iter"
	"slices"
	"strings"

	"github.com/muster/muster/runtime/lazy"
)

// This file finds credentials in a text, and masks them. It has the search for private keys and for secrets in URLs.
// token.go has the search for API tokens.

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

// FindSecrets finds the secrets in a text. The ranges may overlap.
func FindSecrets(text string) (cuts []Cut) {
	for _, s := range findSecrets(text) {
		cuts = append(cuts, Cut{Start: s.start, End: s.end, Mark: "[masked " + s.kind + "]"})
	}
	return cuts
}

// Merged sorts cuts, and joins those that overlap. It overwrites its argument.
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

// Mask replaces the secrets in a text. It never adds a quote or splits an escape sequence, so one encoded JSON string
// stays valid.
func Mask(text string) string {
	var out strings.Builder
	done := 0
	for _, c := range Merged(FindSecrets(text)) {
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
	shortestToken = 20            // No shorter text is searched for secrets.
	privateKey    = "private key" // It is a kind of secret.
)

var (
	keyHeader = lazy.Regexp(`^-----BEGIN [A-Z0-9 ]{0,20}PRIVATE KEY(?: BLOCK)?-----`)
	// keyLine matches the base64 text of a key's body.
	keyLine = lazy.Regexp(`[A-Za-z0-9+/]{40}`)
	// keyWithoutFooter matches the body of a key that has no footer. Such a key ends with its last long line.
	keyWithoutFooter = lazy.Regexp(`^(?:[^-]{0,200}?[A-Za-z0-9+/=]{40,})+`)
	// urlPassword and webhook match what follows "://", and capture the secret. urlPassword also captures the host.
	urlPassword = lazy.Regexp(`^[^\s:/@"'\\]{0,64}:([^\s/@"'\\<>${}]{8,128})@([\w.-]+)`)
	webhook     = lazy.Regexp(`^(?:hooks\.slack\.com/services/T\w+/B\w+|discord\.com/api/webhooks/\d+)/([\w-]{24,})`)
)

// findKeys finds the bodies of private keys, which lie between the header and the footer.
func findKeys(text string) (found []secret) {
	const (
		headerStart   = "-----BEGIN "
		footerStart   = "-----END "
		longestHeader = 64
		longestBody   = 16 << 10
		// The first line of base64 must lie within this many bytes. An encrypted key has other lines before it.
		firstLineWithin = 400
	)
	for at := range occurrences(text, headerStart) {
		header := keyHeader().FindString(firstBytes(text[at:], longestHeader))
		start := at + len(header)
		body := firstBytes(text[start:], longestBody)
		body, _, _ = strings.Cut(body, headerStart) // The body does not reach into the next key.
		body, _, hasFooter := strings.Cut(body, footerStart)
		firstLine := keyLine().FindStringIndex(firstBytes(body, firstLineWithin))
		if header == "" || firstLine == nil {
			continue
		}
		if !hasFooter {
			base64Start := firstLine[0]
			base64Lines := keyWithoutFooter().FindString(body[base64Start:])
			body = body[:base64Start+len(base64Lines)]
		}
		found = append(found, secret{start: start, end: start + len(body), kind: privateKey})
	}
	return found
}

// firstBytes returns at most n bytes from the start of a text.
func firstBytes(text string, n int) string { return text[:min(len(text), n)] }

// findInURLs finds the keys in the URLs of webhooks, and the passwords in URLs, except those that look made up.
func findInURLs(text string) (found []secret) {
	for at := range occurrences(text, "://") {
		at += len("://")
		afterScheme := firstBytes(text[at:], longestToken)
		if m := webhook().FindStringSubmatchIndex(afterScheme); m != nil {
			start, end := at+m[2], at+m[3]
			if key := text[start:end]; isVaried(key) && !isPlaceholder(key) {
				found = append(found, secret{start: start, end: end, kind: "webhook key"})
			}
		}
		if !strings.Contains(afterScheme, "@") {
			continue
		}
		if m := urlPassword().FindStringSubmatchIndex(afterScheme); m != nil {
			start, end := at+m[2], at+m[3]
			password, host := text[start:end], afterScheme[m[4]:m[5]]
			if looksLikeRealPassword(password, host) {
				found = append(found, secret{start: start, end: end, kind: "password in a URL", guessed: true})
			}
		}
	}
	return found
}

func looksLikeRealPassword(password, host string) bool {
	isTestHost := !strings.Contains(host, ".") || strings.HasPrefix(host, "127.") || strings.Contains(host, "example")
	return !isTestHost && looksRandom(password) && !isPlaceholder(password)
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
